package s3spec_test

import (
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/s3spec"
)

func TestS3Spec(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "S3 spec")
}

var _ = DescribeTable("A store", func(name string, good, bad []string) {
	check := func(value string) field.ErrorList {
		s := v1alpha1.S3Store{Endpoint: "https://s3.example", Bucket: "runs", SecretRef: v1alpha1.SecretReference{Name: "s3"}}
		*map[string]*string{
			"endpoint": &s.Endpoint, "bucket": &s.Bucket, "prefix": &s.Prefix, "region": &s.Region, "secretRef.name": &s.SecretRef.Name,
		}[name] = value
		return s3spec.Check(s, field.NewPath("s3"))
	}
	for _, value := range good {
		Expect(check(value)).To(BeEmpty(), value)
	}
	for _, value := range bad {
		Expect(check(value)).To(HaveExactElements(HaveField("Field", "s3."+name)), value)
		Expect(check(value)[0].Error()).NotTo(ContainSubstring("hunter2"))
	}
},
	Entry(nil, "endpoint", []string{"http://s3.storage:9000/", "https://[fd00::1]:443"}, []string{
		"s3.example", "s3://runs", "https://", "https://me:hunter2@s3.example", "https://me:hunter2@s3.example:x", "https://s3.example/runs",
		"https://s3.example?a", "http://s3.example:70000", "http://169.254.169.254", "http://Metadata.Google.Internal.", "http://2852039166",
	}),
	Entry(nil, "bucket", []string{"a.b-c", "Old_Bucket"}, []string{"ab", "runs/today", "a..b", "10.0.0.1", "-runs"}),
	Entry(nil, "prefix", []string{"", "/", "/a/b/", "läufe 1"}, []string{"..", "a/../b", "a//b", ".", "a\nb", `a\b`, strings.Repeat("ä", 300)}),
	Entry(nil, "region", []string{"", "auto", "eu-west-1"}, []string{"eu/west", "a\r\nb"}),
	Entry(nil, "secretRef.name", []string{"a.b"}, []string{"", "../llm"}),
)

var _ = DescribeTable("A run's key", func(prefix, want string) {
	run := metav1.ObjectMeta{Namespace: "team", Name: "notes", UID: "1234"}
	Expect(s3spec.Object(v1alpha1.S3Store{Bucket: "runs", Prefix: prefix}, run)).To(Equal(v1alpha1.S3Object{Bucket: "runs", Key: want}))
}, Entry(nil, "", "team/notes-1234.tar.gz"), Entry(nil, "/a/b/", "a/b/team/notes-1234.tar.gz"))
