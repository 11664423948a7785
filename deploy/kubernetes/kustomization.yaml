apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - deployment.yaml
  - poddisruptionbudget.yaml
  # These need the Prometheus Operator.
  - podmonitor.yaml
  - prometheusrule.yaml
  # This needs KEDA.
  - scaledobject.yaml

labels:
  - pairs:
      app.kubernetes.io/name: ams-consumer

images:
  - name: ams-consumer
    newTag: dev

# The generated name holds a hash, so a change of settings rolls the pods.
configMapGenerator:
  - name: ams-consumer
    files: [config.yaml]
