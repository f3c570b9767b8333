apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: reporter
spec:
  replicas: 1
  serviceName: reporter
  selector:
    matchLabels: {app.kubernetes.io/name: crawlsight, app.kubernetes.io/component: reporter}
  template:
    metadata:
      labels: {app.kubernetes.io/name: crawlsight, app.kubernetes.io/component: reporter}
    spec:
      # Time to finish the current step and commit the search index.
      terminationGracePeriodSeconds: 120
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: reporter
          image: crawlsight
          args: [run, reporter, --metrics, "0.0.0.0:9100", --listen, "0.0.0.0:8080"]
          envFrom:
            - secretRef: {name: crawlsight-logins, optional: true}
            - secretRef: {name: crawlsight-tokens}
          ports:
            - {name: metrics, containerPort: 9100}
            - {name: console, containerPort: 8080}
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
            requests: {cpu: "1", memory: 2Gi}
            # PageRank needs about 1.2 GB for a million pages with 30 links each.
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - name: configuration
              mountPath: /srv/crawlsight/crawlsight.toml
              subPath: crawlsight.toml
            - {name: data, mountPath: /srv/crawlsight/crawlsight-data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: configuration, configMap: {name: crawlsight}}
        - {name: tmp, emptyDir: {}}
  # SQLite needs a block device, and not a network file system.
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 50Gi}
---
# Prometheus finds every pod by this name, ready or not.
apiVersion: v1
kind: Service
metadata:
  name: reporter
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: crawlsight, app.kubernetes.io/component: reporter}
  ports: [{name: metrics, port: 9100}]
---
apiVersion: v1
kind: Service
metadata:
  name: console
spec:
  selector: {app.kubernetes.io/name: crawlsight, app.kubernetes.io/component: reporter}
  ports: [{name: console, port: 8080}]
