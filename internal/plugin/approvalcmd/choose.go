package approvalcmd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/plugin/cli"
)

// choice is the Approvals that approve or reject is asked to decide.
type choice struct {
	names          []string
	selector, like string
	limit          int

	labels labels.Selector
}

// skip is an Approval that was asked for and is not decided.
type skip struct{ name, why string }

func (c *choice) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&c.selector, "selector", "l", "", "decide the pending Approvals with these labels, such as gatehouse.dev/batch=NAME")
	cmd.Flags().StringVar(&c.like, "like", "", "decide the pending calls of this `APPROVAL`'s batch that have its tool, arguments, rule and effect")
	cmd.Flags().IntVar(&c.limit, "limit", 0, "decide only the first `N`")
}

func (c *choice) read(cmd *cobra.Command, words []string) (err error) {
	for _, word := range words {
		if name := cli.ApprovalResource.Name(word); !slices.Contains(c.names, name) {
			c.names = append(c.names, name)
		}
	}
	c.like = cli.ApprovalResource.Name(c.like)
	// An empty value is most likely an unset variable. Treated as absent, it would widen the choice.
	switch given := cmd.Flags().Changed; {
	case given("selector") && strings.TrimSpace(c.selector) == "":
		return errors.New("-l is empty; give labels, such as gatehouse.dev/batch=NAME")
	case given("like") && c.like == "":
		return errors.New("--like is empty; give the name of an Approval")
	case given("limit") && c.limit < 1:
		return fmt.Errorf("--limit is %d; give 1 or more", c.limit)
	case len(c.names) > 0 && c.selector+c.like != "":
		return errors.New("give either names, or -l and --like")
	case len(c.names) == 0 && c.selector+c.like == "":
		return fmt.Errorf("%s needs the names of Approvals, -l or --like; list them with: kubectl gatehouse approvals", cmd.Name())
	}
	c.labels, err = parseSelector(c.selector)
	return err
}

func parseSelector(selector string) (labels.Selector, error) {
	parsed, err := labels.Parse(selector)
	if err != nil {
		return nil, fmt.Errorf("-l is %q, which is no label selector: %w", selector, err)
	}
	return parsed, nil
}

func withLabels(all []v1alpha1.Approval, selector labels.Selector) []v1alpha1.Approval {
	return slices.DeleteFunc(all, func(a v1alpha1.Approval) bool { return !selector.Matches(labels.Set(a.Labels)) })
}

// find returns the chosen Approvals that are pending, in the order of their names or else oldest first.
func (c *choice) find(ctx context.Context, kube *client.Client) ([]v1alpha1.Approval, []skip, error) {
	if len(c.names) > 0 {
		return findNamed(ctx, kube, c.names)
	}
	pending, err := kube.Approvals(ctx, kube.Namespace, false)
	pending = withLabels(pending, c.labels)
	if err != nil || c.like == "" {
		return pending, nil, err
	}
	example, err := kube.Approval(ctx, c.like)
	if err != nil {
		return nil, nil, err
	}
	return findAlike(example, pending)
}

func findNamed(ctx context.Context, kube *client.Client, names []string) (found []v1alpha1.Approval, skipped []skip, _ error) {
	for _, name := range names {
		a, err := kube.Approval(ctx, name)
		if err == nil {
			err = client.CheckPending(a)
		} else if !apierrors.IsNotFound(err) {
			return nil, nil, err
		}
		if err != nil {
			skipped = append(skipped, skip{name, err.Error()})
		} else {
			found = append(found, *a)
		}
	}
	return found, skipped, nil
}

func findAlike(example *v1alpha1.Approval, pending []v1alpha1.Approval) (found []v1alpha1.Approval, skipped []skip, _ error) {
	want := client.LikenessOf(example)
	for _, a := range pending {
		switch has := client.LikenessOf(&a); {
		case has.Call != want.Call:
		case example.Spec.Trimmed:
			return nil, nil, fmt.Errorf("%s has been trimmed since its run ended, so it cannot be compared; read a pending one, and use --like %s", example.Name, a.Name)
		case has.Step != want.Step:
			skipped = append(skipped, skip{a.Name, "the same call, but at another step of its approvals; give it to --like"})
		case has.Effect != want.Effect:
			skipped = append(skipped, skip{a.Name, "the same call, but with another preview; give it to --like, or see them all with -l"})
		default:
			found = append(found, a)
		}
	}
	return found, skipped, nil
}
