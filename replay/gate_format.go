package replay

import (
	"encoding/json"
	"fmt"

	"github.com/streamgauge/streamgauge/replay/internal/grade"
)

func tryCode(t *gateRun) {
	perKM := 2 + t.random.IntN(8)
	perStop := 11 + t.random.IntN(9)
	base := 20 + t.random.IntN(70)
	const form = "Write the Go function `func Fare(km, stops int) int`. A fare is %d for each km, " +
		"plus %d for each stop, plus a base of %d. Use one return statement with plain numbers, and give only the code."
	res := t.send(t.request(user(fmt.Sprintf(form, perKM, perStop, base))))
	wrong := grade.Fare(res.reply.Visible, func(km, stops int) int { return perKM*km + perStop*stops + base })
	t.conclude(res, gradeAnswer(res, fmt.Sprintf("fare %d %d %d", perKM, perStop, base), wrong))
}

func tryJSON(t *gateRun) {
	things := []string{"cable", "filter", "ladder", "pump", "valve"}
	thing := things[t.random.IntN(len(things))]
	count := 12 + t.random.IntN(80)
	const form = `An order is for %d of the item %s. Reply with only a JSON object with the keys "item" and "count".`
	res := t.send(t.request(user(fmt.Sprintf(form, count, thing))))
	t.conclude(res, gradeAnswer(res, fmt.Sprint(thing, " ", count), grade.Order(res.reply.Visible, thing, count)))
}

// tryJSONSchema does not describe the schema, so only an engine that enforces it passes.
func tryJSONSchema(t *gateRun) {
	city := t.city(0)
	request := t.request(user("Describe the city of " + city + " as JSON."))
	request.ResponseFormat = json.RawMessage(grade.CitySchema)
	res := t.send(request)
	wrong := grade.Unless(grade.FollowsCitySchema(res.reply.Visible), "not in the schema")
	t.conclude(res, gradeAnswer(res, city, wrong))
}
