package grade

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"

	"github.com/tidwall/gjson"
)

// Order gives what is wrong with an order in JSON, or "". It takes the item's name in the
// plural too, and as "item cable", which is how the question has it.
func Order(reply, thing string, count int) string {
	order := members(unfenced(reply))
	if order == nil {
		return "not a JSON object"
	}
	name := strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(order["item"].Str), "the "), "item ")
	right := strings.TrimSuffix(name, "s") == thing && order["count"].String() == fmt.Sprint(count)
	return Unless(right, "wrong values")
}

// members is nil unless the text is one JSON object. Unlike a struct, it minds the case of keys.
func members(text string) map[string]gjson.Result {
	if object := gjson.Parse(text); json.Valid([]byte(text)) && object.IsObject() {
		return object.Map()
	}
	return nil
}

// CitySchema is a request's response_format.
const CitySchema = `{"type":"json_schema","json_schema":{"name":"city","strict":true,"schema":{"type":"object",` +
	`"properties":{"city":{"type":"string"},"size":{"type":"string","enum":["small","large"]},` +
	`"coastal":{"type":"boolean"},"districts":{"type":"integer"}},` +
	`"required":["city","size","coastal","districts"],"additionalProperties":false}}}`

// FollowsCitySchema allows nothing around the object, not even a code fence.
func FollowsCitySchema(reply string) bool {
	got := members(reply)
	size := got["size"].Str
	districts := got["districts"]
	return len(got) == 4 && got["city"].Type == gjson.String && (size == "small" || size == "large") &&
		got["coastal"].IsBool() && districts.Type == gjson.Number && districts.Num == math.Trunc(districts.Num)
}
