# A daily report that takes its day from RUNRECEIPT_DATE, and a request to run it for five past days.
# The CronJob is new, so those slots have no receipts, and they run only because of `again`.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: daily-report
spec:
  schedule: "0 6 * * *"
  timeZone: Europe/Berlin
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
              command: [sh, -c, 'echo "the report for $RUNRECEIPT_DATE"']
---
apiVersion: runreceipt.dev/v1alpha1
kind: RunBackfill
metadata:
  name: daily-report-first-week
spec:
  cronJob: daily-report
  from: "2026-12-01T00:00:00+01:00"
  to: "2026-12-05T23:59:59+01:00"
  again: true
  reason: the report should go back to the start of the month
