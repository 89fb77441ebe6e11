package settings

import "encoding/json"

// Decode reads a key's value as [json.Unmarshal] does, comments and trailing commas aside, and reports whether that worked.
func (k Key) Decode(into any) bool {
	data, err := ReadJSON(`{"v":`+string(k.Value)+"\n}", k.File)
	return err == nil && json.Unmarshal(data, &struct{ V any }{into}) == nil
}
