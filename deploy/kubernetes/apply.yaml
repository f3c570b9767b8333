# Creates the topics and tables, and stores the rules. The services retry until it completes.
apiVersion: batch/v1
kind: Job
metadata:
  name: apply
spec:
  backoffLimit: 6
  # A Job is immutable, so it must be deleted before the next configuration is applied.
  ttlSecondsAfterFinished: 300
  template:
    metadata:
      labels: {app.kubernetes.io/name: crawlsight, app.kubernetes.io/component: apply}
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: apply
          image: crawlsight
          args: [apply]
          envFrom:
            - secretRef: {name: crawlsight-logins, optional: true}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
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
