# A nightly drift sweep as an Indexed Job of four shards. docs/nightly.md says what to fill in.
apiVersion: v1
kind: ServiceAccount
metadata:
  # Bind this to a read-only role in your cloud.
  name: tfwave-drift
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: tfwave-sweeps
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 10Gi
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: tfwave-drift
spec:
  schedule: "17 3 * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      completionMode: Indexed
      # Keep these two equal to the number of shards in `args`.
      completions: 4
      parallelism: 4
      # A pod that is evicted or runs out of memory is replaced, and the new one resumes its shard.
      backoffLimitPerIndex: 3
      activeDeadlineSeconds: 10800
      template:
        spec:
          serviceAccountName: tfwave-drift
          restartPolicy: Never
          securityContext:
            runAsNonRoot: true
            seccompProfile:
              type: RuntimeDefault
            fsGroup: 10001
            fsGroupChangePolicy: OnRootMismatch
          containers:
            - name: shard
              image: registry.example.com/tfwave:0.1.0
              command: [sweep-shard]
              args:
                - /sweeps
                - $(JOB_NAME)
                - $(SHARD)/4
                - https://git.example.com/infrastructure.git
                - --root-timeout=900
                - --provider-memory=3GiB
              env:
                - name: JOB_NAME
                  valueFrom:
                    fieldRef:
                      fieldPath: metadata.labels['batch.kubernetes.io/job-name']
                - name: SHARD
                  valueFrom:
                    fieldRef:
                      fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
                - name: TFWAVE_CACHE_DIR
                  value: /tmp/cache
              resources:
                requests:
                  cpu: "2"
                  memory: 4Gi
                limits:
                  memory: 4Gi
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities:
                  drop: [ALL]
              volumeMounts:
                - name: sweeps
                  mountPath: /sweeps
                - name: scratch
                  mountPath: /tmp
          volumes:
            - name: sweeps
              persistentVolumeClaim:
                claimName: tfwave-sweeps
            - name: scratch
              emptyDir: {}
