package wire

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/xml"
	"errors"
	"fmt"
	"net/http"
)

// Members is a list as the Query protocol writes it.
type Members[T any] []T

// Items is a list as EC2 writes it.
type Items[T any] []T

// MarshalXML wraps each element in <member>.
func (m Members[T]) MarshalXML(e *xml.Encoder, start xml.StartElement) error {
	return e.EncodeElement(struct {
		List []T `xml:"member"`
	}{m}, start)
}

// MarshalXML wraps each element in <item>.
func (i Items[T]) MarshalXML(e *xml.Encoder, start xml.StartElement) error {
	return e.EncodeElement(struct {
		List []T `xml:"item"`
	}{i}, start)
}

// Map converts each element of a list.
func Map[From, To any](list []From, convert func(From) To) []To {
	converted := make([]To, len(list))
	for i, element := range list {
		converted[i] = convert(element)
	}
	return converted
}

// Reply is the answer to a Request.
type Reply struct {
	Err       *Error // nil on success
	Status    int
	requestID string
	body      []byte
}

// Reply encodes what Run returned.
func (r *Request) Reply(result any, err error) Reply {
	reply := Reply{Status: http.StatusOK, requestID: rand.Text()}
	if err == nil {
		reply.body, err = r.encodeResult(result, reply.requestID)
	}
	if err == nil {
		return reply
	}
	if !errors.As(err, &reply.Err) {
		reply.Err = Errorf("InternalFailure", "%v", err)
	}
	reply.Err.Status = cmp.Or(reply.Err.Status, r.Service.Statuses[reply.Err.Code], statuses[reply.Err.Code], http.StatusBadRequest)
	reply.Status = reply.Err.Status
	reply.body = r.encodeError(reply.Err, reply.requestID)
	return reply
}

// Send writes the reply.
func (r Reply) Send(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "text/xml")
	w.Header().Set("X-Amzn-Requestid", r.requestID)
	w.WriteHeader(r.Status)
	_, _ = w.Write(append([]byte(xml.Header), r.body...)) // a caller that has left needs no reply
}

func (r *Request) encodeResult(result any, requestID string) ([]byte, error) {
	name := r.Action + "Response"
	root := xml.StartElement{Name: xml.Name{Space: r.Service.Namespace, Local: name}}
	var b bytes.Buffer
	if r.Service.Protocol == Query {
		fmt.Fprintf(&b, "<%s xmlns=%q>", name, r.Service.Namespace)
		err := xml.NewEncoder(&b).EncodeElement(result, xml.StartElement{Name: xml.Name{Local: r.Action + "Result"}})
		fmt.Fprintf(&b, "<ResponseMetadata><RequestId>%s</RequestId></ResponseMetadata></%s>", requestID, name)
		return b.Bytes(), err
	}
	err := xml.NewEncoder(&b).EncodeElement(result, root)
	if r.Service.Protocol == EC2 {
		// With no result wrapper, the request id is the root's first child.
		return bytes.Replace(b.Bytes(), []byte(">"), []byte("><requestId>"+requestID+"</requestId>"), 1), err
	}
	return b.Bytes(), err
}

func (r *Request) encodeError(e *Error, requestID string) []byte {
	detail := element("Code", e.Code) + element("Message", e.Message)
	switch {
	case r.Service.Protocol == EC2:
		return fmt.Appendf(nil, "<Response><Errors><Error>%s</Error></Errors><RequestID>%s</RequestID></Response>", detail, requestID)
	case len(e.Faults) > 0:
		body := fmt.Appendf(nil, "<InvalidChangeBatch xmlns=%q><Messages>", r.Service.Namespace)
		for _, fault := range e.Faults {
			body = append(body, element("Message", fault)...)
		}
		return fmt.Appendf(body, "</Messages><RequestId>%s</RequestId></InvalidChangeBatch>", requestID)
	}
	culprit := "Sender"
	if e.Status >= http.StatusInternalServerError {
		culprit = "Receiver"
	}
	return fmt.Appendf(nil, "<ErrorResponse xmlns=%q><Error><Type>%s</Type>%s</Error><RequestId>%s</RequestId></ErrorResponse>",
		r.Service.Namespace, culprit, detail, requestID)
}

func element(name, text string) string {
	var escaped bytes.Buffer
	xml.Escape(&escaped, []byte(text))
	return fmt.Sprintf("<%s>%s</%[1]s>", name, &escaped)
}
