package manager

// The manager's rights in the namespaces that it serves. The rights on its own Secret, Lease and webhook configurations
// depend on the release's name, so the chart defines them. The manager can read no other Secret.
//
// +kubebuilder:rbac:groups=gatehouse.dev,resources=agentruns;agentbatches;agentschedules;agenttemplates;agentrequests;toolpolicies;clustertoolpolicies,verbs=get;list;watch
// +kubebuilder:rbac:groups=gatehouse.dev,resources=agentruns;agentbatches,verbs=create;patch;delete
// +kubebuilder:rbac:groups=gatehouse.dev,resources=agentrequests,verbs=delete
// +kubebuilder:rbac:groups=gatehouse.dev,resources=approvals,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=gatehouse.dev,resources=agentruns/status;agentbatches/status;agentrequests/status;approvals/status,verbs=patch
// +kubebuilder:rbac:groups=gatehouse.dev,resources=agentschedules/status;toolpolicies/status;clustertoolpolicies/status,verbs=update
// +kubebuilder:rbac:groups="",resources=pods,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups="",resources=namespaces,verbs=get;list;watch
// +kubebuilder:rbac:groups="",resources=configmaps;persistentvolumeclaims,verbs=get;create
// +kubebuilder:rbac:groups="",resources=pods/log;serviceaccounts,verbs=get
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch
// +kubebuilder:rbac:groups=authentication.k8s.io,resources=tokenreviews,verbs=create
// +kubebuilder:rbac:groups=authorization.k8s.io,resources=subjectaccessreviews,verbs=create

// The chart's admission policy narrows the patch to Gatehouse's own labels and annotation.
//
// +kubebuilder:rbac:groups="",resources=nodes,verbs=get;list;watch;patch

// The chart's admission policy limits update and delete to the ConfigMaps that a run owns.
//
// +kubebuilder:rbac:groups="",resources=configmaps,verbs=update;delete

// With OwnerReferencesPermissionEnforcement, setting an owner reference requires update on the owner's finalizers.
//
// +kubebuilder:rbac:groups=gatehouse.dev,resources=agentruns/finalizers;agentbatches/finalizers;agentschedules/finalizers;agentrequests/finalizers,verbs=update
