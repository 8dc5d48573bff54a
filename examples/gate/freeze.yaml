# A CronJob that runs every minute, and a policy that freezes it for the first two minutes of every ten.
# Its receipts for those slots say Skipped, with the reason Frozen, and do not escalate.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: sync-orders
  labels:
    example.com/uses: orders-db
spec:
  schedule: "* * * * *"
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
              command: [sh, -c, 'echo syncing']
---
apiVersion: runreceipt.dev/v1alpha1
kind: RunPolicy
metadata:
  name: orders-db-snapshots
spec:
  selector:
    matchLabels:
      example.com/uses: orders-db
  freezes:
    - schedule: "*/10 * * * *"
      duration: 2m
      reason: the database is taking a snapshot
