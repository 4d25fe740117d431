# Runs the sweeps every night, with no volume that lasts. Build and push deploy/Dockerfile, name the
# image below, and create what this expects:
#   kubectl create configmap lore --from-file=.lore.yaml
#   kubectl create secret generic lore --from-file=notion_token --from-file=notify_url
apiVersion: batch/v1
kind: CronJob
metadata:
  name: lore-sweeps
spec:
  schedule: "17 7 * * *"  # after the last of the sweeps' default times
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0  # a second try would find nothing due, and hide the failure
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 10001
            fsGroup: 10001
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: lore
              image: lore:latest
              args: [sweeps, run, --due]
              env:
                - {name: LORE_SWEEPS_RUNNER, value: "1"}
                - {name: LORE_EMBEDDINGS, value: "off"}
                - {name: LORE_HOME, value: /data/lore}
                - name: NOTION_API_TOKEN
                  valueFrom:
                    secretKeyRef: {name: lore, key: notion_token}
                - name: LORE_NOTIFY_URL
                  valueFrom:
                    secretKeyRef: {name: lore, key: notify_url, optional: true}
              resources:
                requests: {cpu: 250m, memory: 256Mi}
                limits: {memory: 512Mi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: config, mountPath: /config, readOnly: true}
                - {name: data, mountPath: /data}
                - {name: tmp, mountPath: /tmp}
          volumes:
            - {name: config, configMap: {name: lore}}
            - {name: data, emptyDir: {}}
            - {name: tmp, emptyDir: {}}
