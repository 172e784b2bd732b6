package approvalview

import (
	"fmt"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// addPublication adds the target, the verification, the protected files, the model's text and the diff.
func (v *View) addPublication(a *v1alpha1.Approval, args tool.PublishArgs) {
	v.Sections = append(v.Sections, targetSection(args), verifySection(args))
	if args.ProtectedCount > 0 {
		section := Section{Title: fmt.Sprintf("Protected files that change: %d", args.ProtectedCount), Blocks: singleLines(Caution, args.Protected...)}
		if len(args.Protected) < args.ProtectedCount {
			section.Warning = fmt.Sprintf("Only the first %d are listed.", len(args.Protected))
		}
		v.Sections = append(v.Sections, section)
	}

	change := Section{Title: fmt.Sprintf("Change: %d added, %d changed, %d deleted", args.Added, args.Changed, args.Deleted), Content: Diff}
	diff := a.Spec.Request.Preview
	if strings.HasPrefix(diff, "[cut") || cutNote.MatchString(diff) && a.Spec.Trimmed {
		change.Warning = "This diff is not complete."
		change.PatchCommand = fmt.Sprintf("kubectl gatehouse cp -n %s %s --patch", a.Namespace, a.Spec.Request.Run)
	}
	if binary := strings.Count(diff, "\nBinary files "); binary > 0 {
		change.Warning = strings.TrimSpace(fmt.Sprintf("Binary files whose content is not shown: %d. %s", binary, change.Warning))
	}
	change.Blocks = DiffLines(diff)
	v.Sections = append(v.Sections, wordsSection("Title and description, not checked", args), change)
}

func wordsSection(title string, args tool.PublishArgs) Section {
	section := Section{Title: title, Blocks: singleLines(Important, args.Title), Content: Words}
	if args.Description != "" {
		section.Blocks = append(section.Blocks, Block{Text: "\n" + args.Description})
	}
	return section
}

func targetSection(args tool.PublishArgs) Section {
	section := Section{Title: "Pull request"}
	add := func(label string, kind Kind, value string) {
		if value != "" {
			section.Blocks = append(section.Blocks, singleLines(kind, fmt.Sprintf("%-8s%s", label, value))...)
		}
	}
	if args.Draft {
		section.Title = "Draft pull request"
	}
	add("in", Important, args.Repository)
	add("API", Normal, args.APIURL)
	add("adds to", Important, args.PullRequest)
	add("into", Important, args.Base)
	add("from", Normal, args.Branch)
	add("parent", Normal, args.Parent)
	add("tree", Normal, args.Tree)
	add("labels", Normal, strings.Join(args.Labels, ", "))
	return section
}

func verifySection(args tool.PublishArgs) Section {
	if args.Verified == "" {
		return Section{Title: "Not verified", Warning: "No verify command has run on this change."}
	}
	section := Section{Title: "Verify passed", Blocks: []Block{{Text: args.Verified, Kind: Important}}}
	if strings.TrimSpace(args.VerifyOutput) != "" {
		section.Blocks = append(section.Blocks, Block{Text: args.VerifyOutput})
	}
	return section
}

func singleLines(kind Kind, lines ...string) (blocks []Block) {
	for _, line := range lines {
		blocks = append(blocks, Block{Text: line, Kind: kind, Layout: SingleLine})
	}
	return blocks
}
