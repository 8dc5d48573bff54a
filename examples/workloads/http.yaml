# Plain HTTP, from any language. Only a 2xx answer means "go ahead".
apiVersion: batch/v1
kind: CronJob
metadata:
  name: digest-http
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
                  : "${RUNRECEIPT_URL:?this pod has no sidecar}"
                  # post CALL BODY [STATUS] is false if the answer has that status. Any other refusal ends the script.
                  post() {
                    answer=$(wget -q -S -Y off -O - --post-data "$2" "$RUNRECEIPT_URL/v1/$1" 2>&1) && return
                    case $answer in *"HTTP/1.1 ${3:-none}"*) return 1 ;; *) echo "$1: $answer" >&2; exit 1 ;; esac
                  }
                  post reads '{"kind": "subscriber", "ids": ["ada", "bo"]}'
                  post lock '{"wait": "5m"}' 409 || exit 0 # another run has the lock
                  post stage '{"name": "send"}'
                  for name in ada bo; do
                    post effects "{\"key\": \"welcome-$name\"}" 403 || continue # already done
                    echo "Welcome, $name"
                    post effects/commit "{\"key\": \"welcome-$name\", \"result\": \"sent\"}"
                  done
