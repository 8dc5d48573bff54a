# A publisher that fails about half the time. Each slot gets up to three retries within 8 minutes,
# after pauses of 15, 30 and 60 seconds. Only a slot whose last retry fails is escalated.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: flaky-feed
  annotations:
    runreceipt.dev/work: Publish
    runreceipt.dev/window: 8m
    runreceipt.dev/retry: "3"
spec:
  schedule: "*/10 * * * *"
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
              command: [sh, -c, '[ $((RANDOM % 2)) = 0 ] && echo "published $RUNRECEIPT_SLOT"']
