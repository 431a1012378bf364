# A check in 16 shards, and its merge. docs/guide/ci.md has the commands.
#
# User 1000 must be able to write the volume. Kubernetes applies fsGroup to a ReadWriteMany volume only if
# the storage driver asks for that, which by default it does not. docs/guide/ci.md says what to do then.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: bridgecheck
  labels: {stage: check}
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 1Gi}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: bridgecheck-check
  labels: {stage: check}
spec:
  completionMode: Indexed
  completions: 16 # Keep SHARDS, below, the same.
  parallelism: 16
  backoffLimitPerIndex: 2
  activeDeadlineSeconds: 7200
  podFailurePolicy: # Exit code 2 is a mistake in the setup, which a retry would only repeat.
    rules:
      - {action: FailJob, onExitCodes: {operator: In, values: [2]}}
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: check
          image: registry.example/bridgecheck:1
          workingDir: /results
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          env:
            - {name: SEED, value: "1"}
            - {name: SEEDS, value: "1000000"}
            - {name: SHARDS, value: "16"}
          command: [sh, -c]
          # Kubernetes counts from 0, and shards from 1. Exits 1 and 3 are results
          # for the merge to judge, which a retry would only repeat.
          args:
            - |
              test -w . || { echo "user 1000 cannot write the volume: its driver may not apply fsGroup" >&2; exit 2; }
              shard=`expr "$JOB_COMPLETION_INDEX" + 1`
              bridgecheck check --seed "$SEED" --seeds "$SEEDS" --jobs 2 --shard "$shard/$SHARDS" --out "shard-$shard"
              case $? in 0|1|3) exit 0 ;; 2) exit 2 ;; *) exit 1 ;; esac
          resources:
            requests: {cpu: "2", memory: 1Gi}
            limits: {memory: 1Gi}
          volumeMounts:
            - {name: results, mountPath: /results}
      volumes:
        - name: results
          persistentVolumeClaim: {claimName: bridgecheck}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: bridgecheck-report
  labels: {stage: report}
spec:
  backoffLimit: 0 # This job's result is the verdict.
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: report
          image: registry.example/bridgecheck:1
          workingDir: /results
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          command: [sh, -c, "bridgecheck report shard-* --out out"]
          volumeMounts:
            - {name: results, mountPath: /results}
      volumes:
        - name: results
          persistentVolumeClaim: {claimName: bridgecheck}
