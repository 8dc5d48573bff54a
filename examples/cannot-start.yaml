# A run needs a Secret that does not exist. Its deadline deletes the pod, and its receipt still names the Secret.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: back-up-db
spec:
  schedule: "* * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      activeDeadlineSeconds: 40
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: backup
              image: localhost/busybox:1
              command: [ls, /login]
              volumeMounts: [{name: login, mountPath: /login}]
          volumes:
            - name: login
              secret: {secretName: db-login}
