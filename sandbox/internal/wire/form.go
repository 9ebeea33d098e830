package wire

import (
	"fmt"
	"net/url"
	"reflect"
	"strconv"
	"strings"

	"github.com/go-viper/mapstructure/v2"
)

// branch holds what follows a dot in a form's keys: a string or a further branch.
type branch = map[string]any

// decodeForm fills a struct from keys such as Listeners.member.1.Protocol and
// Filter.1.Value.2. A parameter that the struct lacks is an error, so that
// nothing which the sandbox does not simulate is silently dropped.
func decodeForm(form url.Values, into any) error {
	root := branch{}
	for key := range form {
		if !graft(root, key, form.Get(key)) {
			return fmt.Errorf("the parameter %s clashes with another", key)
		}
	}
	decoder, err := mapstructure.NewDecoder(&mapstructure.DecoderConfig{
		Result:      into,
		Squash:      true,
		ErrorUnused: true,
		DecodeHook:  mapstructure.ComposeDecodeHookFunc(numberedList, mapstructure.StringToBasicTypeHookFunc()),
	})
	if err != nil {
		return err
	}
	return decoder.Decode(root)
}

func graft(at branch, key, value string) bool {
	name, rest, nested := strings.Cut(key, ".")
	_, taken := at[name]
	if !nested {
		at[name] = value
		return !taken
	}
	if !taken {
		at[name] = branch{}
	}
	next, ok := at[name].(branch)
	return ok && graft(next, rest, value)
}

// numberedList turns a branch numbered from 1 into a list where one is wanted.
func numberedList(_, to reflect.Type, data any) (any, error) {
	if to.Kind() != reflect.Slice {
		return data, nil
	}
	numbered, ok := data.(branch)
	if !ok && data != "" { // a bare key is an empty list
		return data, nil
	}
	if members, ok := numbered["member"].(branch); ok {
		numbered = members
	}
	list := make([]any, len(numbered))
	for i := range list {
		if list[i], ok = numbered[strconv.Itoa(i+1)]; !ok {
			return nil, fmt.Errorf("lacks item %d", i+1)
		}
	}
	return list, nil
}
