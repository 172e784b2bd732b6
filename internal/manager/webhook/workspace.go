package webhook

import (
	"maps"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/egress/host"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/resource/strict"
	"gatehouse.dev/gatehouse/internal/text"
)

// The limits of Linux file systems.
const (
	maxFileName = 255
	maxFilePath = 4000
)

// notRef matches what git allows in no name, and what it would read as an option or a refspec.
var notRef = regexp.MustCompile(`^[-+/]|[[:cntrl:] ~^:?*[\\]|\.\.|@\{|//|/$`)

func checkWorkspace(w *v1alpha1.Workspace, at *field.Path) field.ErrorList {
	var c strict.Checker
	files := filesOf(&c, w, at)
	c.Errors = append(c.Errors, checkFiles(files)...)
	if w.Git != nil {
		checkGit(&c, w.Git, at.Child("git"))
	}
	mounts := checkVolumes(&c, w.Volumes, at.Child("volumes"))
	// A file that is written into a volume would overwrite the user's data.
	refuseMounted := func(at *field.Path, name string, isFile bool) {
		for _, mount := range mounts {
			if name := path.Clean(name); workspace.Within(name, mount) || isFile && workspace.Within(mount, name) {
				c.Problem(at, "is in the way of the volume at %q; choose another path", mount)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		refuseMounted(files[name], name, true)
	}
	for i, source := range w.ConfigMaps {
		at := at.Child("configMaps").Index(i)
		c.Errors = append(c.Errors, checkName(source.Name, at.Child("name"), "ConfigMap")...)
		if source.Path != "" {
			refuseMounted(at.Child("path"), checkPath(&c, source.Path, at.Child("path")), false)
		}
	}
	return c.Errors
}

// checkPath returns the cleaned path, or "" if it is not valid.
func checkPath(c *strict.Checker, name string, at *field.Path) string {
	clean, err := workspace.Clean(name)
	if err != nil {
		c.Invalid(at, name, err.Error())
		return ""
	}
	return clean
}

// checkVolumes returns the mount paths of the valid volumes.
func checkVolumes(c *strict.Checker, volumes []v1alpha1.VolumeSource, at *field.Path) (mounts []string) {
	for i, volume := range volumes {
		at := at.Index(i)
		c.Errors = append(c.Errors, checkName(volume.ClaimName, at.Child("claimName"), "PersistentVolumeClaim")...)
		if volume.SubPath != "" {
			checkPath(c, volume.SubPath, at.Child("subPath"))
		}
		mount := checkPath(c, volume.Path, at.Child("path"))
		overlaps := func(other string) bool { return workspace.Within(mount, other) || workspace.Within(other, mount) }
		switch {
		case mount == "":
		case mount == ".", workspace.Within(mount, ".git"):
			c.Invalid(at.Child("path"), volume.Path, "must be a directory of its own in the workspace, such as data")
		case slices.ContainsFunc(mounts, overlaps):
			c.Invalid(at.Child("path"), volume.Path, "overlaps the path of another volume; put them side by side")
		default:
			mounts = append(mounts, mount)
		}
	}
	return mounts
}

// checkGit never quotes the URL, which may hold a secret.
func checkGit(c *strict.Checker, git *v1alpha1.GitSource, at *field.Path) {
	name, _, isHTTP := policy.Destination(git.URL)
	switch address, _ := url.Parse(git.URL); {
	case !isHTTP || !strings.HasPrefix(git.URL, "http"):
		c.Problem(at.Child("url"), "must be an HTTPS or HTTP address, such as https://git.example.com/team/app.git; SSH is not supported")
	case address.User != nil, strings.ContainsAny(git.URL, "?#"):
		c.Problem(at.Child("url"), "holds a user, a query or a fragment; remove it, and use secretRef and ref")
	case host.IsMetadata(name):
		c.Problem(at.Child("url"), "is a cloud's metadata service, which is never reached")
	case address.Scheme == "http" && git.SecretRef != nil:
		c.Problem(at.Child("url"), "would carry the credential unencrypted; use https")
	}
	if notRef.MatchString(git.Ref) {
		c.Invalid(at.Child("ref"), git.Ref, "must be a branch, a tag or a commit, such as main")
	}
	if git.SecretRef != nil {
		c.Errors = append(c.Errors, checkName(git.SecretRef.Name, at.Child("secretRef", "name"), "Secret")...)
	}
}

// filesOf maps the path of each text or binary file to its field, and checks fileModes.
func filesOf(c *strict.Checker, w *v1alpha1.Workspace, at *field.Path) map[string]*field.Path {
	key := func(child, name string) *field.Path { return at.Child(child).Key(text.Line(name, 200)) }
	files := map[string]*field.Path{}
	for name := range w.Files {
		files[name] = key("files", name)
	}
	for _, name := range slices.Sorted(maps.Keys(w.BinaryFiles)) {
		if files[name] != nil {
			c.Problem(key("binaryFiles", name), "is in files too; remove one of them")
		}
		files[name] = key("binaryFiles", name)
	}
	for _, name := range slices.Sorted(maps.Keys(w.FileModes)) {
		switch mode := w.FileModes[name]; {
		case files[name] == nil:
			c.Problem(key("fileModes", name), "is no key of files or binaryFiles; spell it as there, or remove it")
		case mode < 0o400 || mode > 0o777:
			c.Problem(key("fileModes", name), "is %d, and must be from 0400 to 0777; write octal with a leading 0, as in 0755, which in JSON is 493", mode)
		}
	}
	return files
}

func checkFiles(files map[string]*field.Path) field.ErrorList {
	var errs field.ErrorList
	problem := func(name, format string, args ...any) {
		errs = append(errs, strict.Problem(files[name], format, args...))
	}
	spelling := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		clean, err := workspace.Clean(name)
		tooLong := slices.ContainsFunc(strings.Split(clean, "/"), func(part string) bool { return len(part) > maxFileName })
		switch other, taken := spelling[clean]; {
		case err != nil:
			problem(name, "the path %v", err)
		case clean == "." || strings.HasSuffix(name, "/"):
			problem(name, "the path names a directory; name a file in it")
		case tooLong || len(clean) > maxFilePath:
			problem(name, "the path is too long; keep it to %d bytes, and each name in it to %d", maxFilePath, maxFileName)
		case taken:
			problem(name, "is the same file as %q; remove one of them", other)
		default:
			spelling[clean] = name
		}
	}
	for _, clean := range slices.Sorted(maps.Keys(spelling)) {
		for dir := path.Dir(clean); dir != "."; dir = path.Dir(dir) {
			if file, isFile := spelling[dir]; isFile {
				problem(spelling[clean], "needs %q to be a directory, but that is given as a file; rename one of them", file)
			}
		}
	}
	return errs
}
