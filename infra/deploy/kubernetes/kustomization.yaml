# Kafka and Cassandra are not here: bring your own. docs/deploying.md has the steps.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: wakeline

images:
  - name: wakeline
    newName: registry.example.com/wakeline
    newTag: 0.1.0

# Its name changes with its content, so a new configuration is rolled out as a new image is.
configMapGenerator:
  - name: wakeline
    files: [wakeline.toml]

resources: [migrate.yaml, cli.yaml, worker.yaml, api.yaml, sandbox.yaml]
