//go:build linux

package main

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

var _ = DescribeTable("A ReplicaSet lacks pods", func(replicas int, owners []types.UID, lacks bool) {
	set := &appsv1.ReplicaSet{ObjectMeta: metav1.ObjectMeta{UID: "this"}, Spec: appsv1.ReplicaSetSpec{Replicas: new(int32(replicas))}}
	pods := make([]corev1.Pod, len(owners))
	for i, owner := range owners {
		pods[i].OwnerReferences = []metav1.OwnerReference{{UID: owner, Controller: new(true)}}
	}
	Expect(lacksPods(set, pods)).To(Equal(lacks))
},
	Entry("if it has none", 2, nil, true),
	Entry("if one belongs to another", 2, []types.UID{"this", "other"}, true),
	Entry("not if it has all", 2, []types.UID{"this", "this"}, false),
	Entry("not if it is scaled down", 0, []types.UID{"other"}, false),
)
