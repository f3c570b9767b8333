apiVersion: apps/v1
kind: Deployment
metadata:
  name: frontier
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: crawlsight, app.kubernetes.io/component: frontier}
  template:
    metadata:
      labels: {app.kubernetes.io/name: crawlsight, app.kubernetes.io/component: frontier}
    spec:
      # Time to finish the current step and release the partitions.
      terminationGracePeriodSeconds: 60
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: frontier
          image: crawlsight
          args: [run, frontier, --metrics, "0.0.0.0:9100"]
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
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 2Gi}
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
  name: frontier
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: crawlsight, app.kubernetes.io/component: frontier}
  ports: [{name: metrics, port: 9100}]
