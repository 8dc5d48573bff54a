# Three CronJobs share a lock with two seats. At each slot two run, and the third waits for a seat.
apiVersion: runreceipt.dev/v1alpha1
kind: RunPolicy
metadata:
  name: warehouse-seats
spec:
  locks:
    warehouse:
      capacity: 2
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: load-orders
  annotations:
    runreceipt.dev/lock: warehouse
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
              command: [sh, -c, 'sleep 30']
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: load-stock
  annotations:
    runreceipt.dev/lock: warehouse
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
              command: [sh, -c, 'sleep 30']
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: load-prices
  annotations:
    runreceipt.dev/lock: warehouse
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
              command: [sh, -c, 'sleep 30']
