# The receipt command, which needs nothing in the image but sh.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: digest-shell
  annotations:
    runreceipt.dev/queue: digests
    runreceipt.dev/lock: digests
    runreceipt.dev/lock-mode: OnRequest
spec:
  schedule: "0 * * * *"
  jobTemplate:
    metadata:
      labels:
        runreceipt.dev/guard: "true"
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: send
              image: localhost/busybox:1
              command:
                - sh
                - -c
                - |
                  set -e
                  receipt() { command "${RUNRECEIPT_BIN:-receipt}" "$@"; }
                  receipt read subscriber ada bo
                  # 75: another run has the lock. That is a skip, and any other code is a failure.
                  receipt lock --wait 5m || case $? in 75) exit 0 ;; *) exit 1 ;; esac
                  receipt stage send
                  for name in ada bo; do
                    receipt once "welcome-$name" -- echo "Welcome, $name"
                  done
