package lbengine_test

import (
	"encoding/json"
	"encoding/xml"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/sandbox"
)

// This file is as much of IAM as deploy/iam-policy.json uses.

type statement struct {
	Sid              string
	Action, Resource oneOrMore
	Condition        map[string]map[string]oneOrMore // by operator and key
}

type oneOrMore []string

func (o *oneOrMore) UnmarshalJSON(text []byte) error {
	if text[0] != '[' {
		text = []byte("[" + string(text) + "]")
	}
	return json.Unmarshal(text, (*[]string)(o))
}

// iamRequest is one question to IAM. A call may take several.
type iamRequest struct {
	action, resource string
	keys             map[string][]string
}

func (o oneOrMore) matches(value string) bool {
	return slices.ContainsFunc(o, func(pattern string) bool {
		return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$").MatchString(value)
	})
}

func (s statement) allows(r iamRequest) bool {
	ok := s.Action.matches(r.action) && s.Resource.matches(r.resource)
	for operator, tests := range s.Condition {
		for key, want := range tests {
			switch values := r.keys[key]; operator {
			case "Null":
				ok = ok && (values == nil) == (want[0] == "true")
			case "StringEquals", "ArnLike":
				ok = ok && values != nil && want.matches(values[0])
			case "ForAllValues:StringEquals", "ForAllValues:StringLike":
				ok = ok && len(model.Filter(values, want.matches)) == len(values)
			default:
				panic("the tests do not know the operator " + operator)
			}
		}
	}
	return ok
}

// underPolicy has the sandbox deny the writes that the policy does not allow, once
// all but some statements are dropped. It tells denied of each.
func (f *fixture) underPolicy(denied func(iamRequest), sids ...string) {
	text, err := os.ReadFile("../deploy/iam-policy.json")
	f.check(err)
	var policy struct{ Statement []statement }
	f.check(json.Unmarshal(text, &policy))
	kept := model.Filter(policy.Statement, func(s statement) bool { return slices.Contains(sids, s.Sid) })
	equal(f, "statements found", len(kept), len(sids))
	f.aws.Inject(sandbox.Fault{Code: "AccessDenied", Match: func(call sandbox.Call) bool {
		if !call.Write {
			return false
		}
		r, refused := model.Find(iamRequests(call, f.aws.State()), func(r iamRequest) bool {
			return !slices.ContainsFunc(kept, func(s statement) bool { return s.allows(r) })
		})
		if refused {
			denied(r)
		}
		return refused
	}})
}

var tagKeyParam = regexp.MustCompile(`^(.*Tag.*\.)Key$|^TagKeys\.member\.\d+$`)

func iamRequests(call sandbox.Call, state sandbox.State) []iamRequest {
	const ec2ARN, elbARN = "arn:aws:ec2:r:1:", "arn:aws:elasticloadbalancing:r:1:"
	keys, param := map[string][]string{}, call.Params.Get
	for name := range call.Params {
		if match := tagKeyParam.FindStringSubmatch(name); match != nil {
			keys["aws:TagKeys"] = append(keys["aws:TagKeys"], param(name))
			keys["aws:RequestTag/"+param(name)] = call.Params[match[1]+"Value"]
		}
	}
	on := func(action, resource string, tags map[string]string) iamRequest {
		for key, value := range tags {
			keys["aws:ResourceTag/"+key] = []string{value}
		}
		return iamRequest{action, resource, keys}
	}
	tagging := func(service, action, resource string) iamRequest {
		keys[service+":CreateAction"] = []string{call.Action}
		return iamRequest{service + ":" + action, resource, keys}
	}

	switch action := call.Service + ":" + call.Action; {
	case call.Service == "route53":
		var batch struct {
			Actions []string `xml:"ChangeBatch>Changes>Change>Action"`
			Types   []string `xml:"ChangeBatch>Changes>Change>ResourceRecordSet>Type"`
		}
		if err := xml.Unmarshal([]byte(call.Body), &batch); err != nil || batch.Actions == nil || batch.Types == nil {
			panic("no changes in " + call.Body)
		}
		keys[action+"Actions"], keys[action+"RecordTypes"] = batch.Actions, batch.Types
		return []iamRequest{on(action, "arn:aws:route53:::hostedzone/"+param("Id"), nil)}
	case action == "ec2:CreateSecurityGroup":
		const group = ec2ARN + "security-group/*"
		return []iamRequest{on(action, group, nil), {action, ec2ARN + "vpc/" + param("VpcId"), nil}, tagging("ec2", "CreateTags", group)}
	case call.Service == "ec2":
		group := state.Groups[param("GroupId")+param("ResourceId.1")]
		if group == nil {
			return nil
		}
		keys["ec2:Vpc"] = []string{ec2ARN + "vpc/" + group.VPC}
		return []iamRequest{on(action, ec2ARN+"security-group/"+group.ID, group.Tags)}
	}

	const service = "elasticloadbalancing"
	action := service + ":" + call.Action
	if kind, creates := map[string]string{"CreateLoadBalancer": "loadbalancer/*", "CreateTargetGroup": "targetgroup/*"}[call.Action]; creates {
		return []iamRequest{on(action, elbARN+kind, nil), tagging(service, "AddTags", elbARN+kind)}
	}
	if elb := state.ELBs[param("LoadBalancerName")+param("LoadBalancerNames.member.1")]; elb != nil {
		return []iamRequest{on(action, elbARN+"loadbalancer/"+elb.Name, elb.Tags)}
	}
	tags := map[string]map[string]string{}
	for _, nlb := range state.NLBs {
		tags[nlb.ARN] = nlb.Tags
		for _, listener := range nlb.Listeners {
			tags[listener.ARN] = listener.Tags
		}
	}
	for _, group := range state.TargetGroups {
		tags[group.ARN] = group.Tags
	}
	arn := param("LoadBalancerArn") + param("ListenerArn") + param("TargetGroupArn") + param("ResourceArns.member.1")
	if _, exists := tags[arn]; !exists {
		return nil
	} else if call.Action == "CreateListener" {
		return []iamRequest{on(action, arn, tags[arn]), tagging(service, "AddTags", elbARN+"listener/net/*")}
	}
	return []iamRequest{on(action, arn, tags[arn])}
}
