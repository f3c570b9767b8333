apiVersion: apps/v1
kind: Deployment
metadata:
  name: fetcher
spec:
  # `replicas` is omitted, because autoscaling.yaml controls it.
  selector:
    matchLabels: {app.kubernetes.io/name: crawlsight, app.kubernetes.io/component: fetcher}
  template:
    metadata:
      labels: {app.kubernetes.io/name: crawlsight, app.kubernetes.io/component: fetcher}
    spec:
      # Longer than a fetch's `timeout`, so that in-flight requests can finish.
      terminationGracePeriodSeconds: 120
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: fetcher
          image: crawlsight
          args: [run, fetcher, --threads, "2048", --metrics, "0.0.0.0:9100"]
          envFrom:
            - secretRef: {name: crawlsight-logins, optional: true}
          ports:
            - {name: metrics, containerPort: 9100}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 20
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            # For 2,048 concurrent downloads, of which a few may reach `max_download_size`.
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - name: configuration
              mountPath: /srv/crawlsight/crawlsight.toml
              subPath: crawlsight.toml
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: configuration, configMap: {name: crawlsight}}
        - {name: tmp, emptyDir: {}}
---
# Prometheus finds every pod by this name, ready or not.
apiVersion: v1
kind: Service
metadata:
  name: fetcher
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: crawlsight, app.kubernetes.io/component: fetcher}
  ports: [{name: metrics, port: 9100}]
