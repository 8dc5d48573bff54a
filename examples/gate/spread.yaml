# Two CronJobs with one schedule. Each starts at its own offset within the first two minutes, the same every time.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: poll-north
  annotations:
    runreceipt.dev/spread: 2m
spec:
  schedule: "*/5 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    metadata:
      labels:
        runreceipt.dev/guard: "true"
    spec:
      backoffLimit: 0
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: work
              image: localhost/busybox:1
              command: [sh, -c, 'echo "started at $(date -u +%T) for $RUNRECEIPT_SLOT"']
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: poll-south
  annotations:
    runreceipt.dev/spread: 2m
spec:
  schedule: "*/5 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    metadata:
      labels:
        runreceipt.dev/guard: "true"
    spec:
      backoffLimit: 0
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: work
              image: localhost/busybox:1
              command: [sh, -c, 'echo "started at $(date -u +%T) for $RUNRECEIPT_SLOT"']
