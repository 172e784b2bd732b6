# Values for OpenShift. See docs/reference/platforms.md.

# "helm install" finds this out itself, but "helm template" sees no cluster.
openShift: true
