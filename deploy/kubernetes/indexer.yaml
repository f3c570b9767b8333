apiVersion: apps/v1
kind: Deployment
metadata:
  name: indexer
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: crawlsight, app.kubernetes.io/component: indexer}
  template:
    metadata:
      labels: {app.kubernetes.io/name: crawlsight, app.kubernetes.io/component: indexer}
    spec:
      # Time to finish the current batch. Another indexer repeats an interrupted one.
      terminationGracePeriodSeconds: 120
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: indexer
          image: crawlsight
          args: [run, indexer, --metrics, "0.0.0.0:9100"]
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
            # The indexer limits itself to 2 GB, and its converter to `conversion_memory`.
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
  name: indexer
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: crawlsight, app.kubernetes.io/component: indexer}
  ports: [{name: metrics, port: 9100}]
