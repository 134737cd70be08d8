# One learner, with a volume for its snapshots. A second replica would wait as a standby.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: stream-lda-learner
spec:
  replicas: 1
  serviceName: stream-lda
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app.kubernetes.io/name: stream-lda, app.kubernetes.io/component: learner }
  template:
    metadata:
      labels: { app.kubernetes.io/name: stream-lda, app.kubernetes.io/component: learner }
    spec:
      automountServiceAccountToken: false
      # Or the Service would add STREAM_LDA_* variables of its own.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 20
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: stream-lda
          image: stream-lda
          args: [run, --role, learner]
          env:
            - { name: STREAM_LDA_CONFIG, value: /etc/stream-lda/settings.toml }
          envFrom:
            - secretRef: { name: stream-lda, optional: true }
          ports:
            - { name: http, containerPort: 9464 }
          # /healthz passes while Kafka or Redis is down, so an outage restarts nothing.
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            timeoutSeconds: 5
          resources:
            requests: { cpu: 500m, memory: 1Gi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: settings, mountPath: /etc/stream-lda, readOnly: true }
            - { name: state, mountPath: /var/lib/stream-lda }
      volumes:
        - name: settings
          configMap: { name: stream-lda }
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 5Gi }
