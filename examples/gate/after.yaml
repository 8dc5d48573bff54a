# A chain of three. Each run waits until the one before it has succeeded, although all three have one schedule.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: extract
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
              command: [sh, -c, 'sleep 20; echo extracted']
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: clean
  annotations:
    runreceipt.dev/after: extract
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
              command: [sh, -c, 'echo cleaned']
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: report
  annotations:
    runreceipt.dev/after: clean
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
              command: [sh, -c, 'echo reported']
