package rundetail

import "gatehouse.dev/gatehouse/internal/console/web"

// Register adds the package's pages.
func Register(*web.Router) {}
