package trace_test

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/streamgauge/streamgauge/replay"
)

const chatBody = `{"messages":[{"role":"user","content":"twelve bytes"}],"max_tokens":7}`

const imageBody = `{"messages":[{"role":"user","content":[{"type":"text","text":"café?"},` +
	`{"type":"image_url","image_url":{"url":"data:image/png;base64,AAAAAAAAAAAAAAAA"}}]}],"max_completion_tokens":9}`

var samples = []struct {
	name, content string
	want          []replay.Turn
	codes         []string
}{
	{
		name: "Mooncake",
		content: `{"timestamp": 1000, "input_length": 1100, "output_length": 5, "hash_ids": [0, 1, 2]}
{"timestamp": 1250, "input_length": 1600, "output_length": 0, "hash_ids": [0, 1, 3, 4]}
{"timestamp": 1250, "input_length": 1100, "output_length": 6, "hash_ids": [0, 1, 2]}
{"timestamp": 2000, "input_length": 1100, "output_length": 7, "hash_ids": [9, 1, 2]}
{"timestamp": 3000, "input_length": 1536, "output_length": 8, "hash_ids": [0, 1, 2]}
{"timestamp": 4000, "input_length": 1300, "output_length": 9, "hash_ids": [0, 1, 2]}
`,
		want: []replay.Turn{
			turn(0, 1100, 5, 0, 0, 0),
			turn(250*ms, 1600, 0, 1, 1024, 0),
			turn(250*ms, 1100, 6, 1, 1100, 0), // the partial block too
			turn(1*sec, 1100, 7, 0, 0, 0),     // known ids, but no prefix
			turn(2*sec, 1536, 8, 1, 1100, 0),  // no more than the base has
			turn(3*sec, 1300, 9, 5, 1300, 0),  // the base that has most
		},
	},
	{
		name: "Mooncake as an array out of order",
		content: `[{"timestamp": 9, "input_length": 600, "output_length": 1, "hash_ids": [18446744073709551615, 2]},
{"timestamp": 4, "input_length": 700, "output_length": 2, "hash_ids": [18446744073709551615, -3]}]`,
		want: []replay.Turn{turn(0, 700, 2, 0, 0, 0), turn(5*ms, 600, 1, 1, 512, 0)},
	},
	{
		name:    "Mooncake with another block size",
		content: `{"timestamp": 0, "input_length": 200, "output_length": 1, "hash_ids": [1, 2, 3, 4]}`,
		want:    []replay.Turn{turn(0, 200, 1, 0, 0, 0)},
		codes:   []string{"trace_block_count"},
	},
	{
		name: "Bailian",
		content: `{"chat_id": 0, "parent_chat_id": -1, "timestamp": 61.1, "input_length": 40, "output_length": 5, "hash_ids": [1, 2, 3]}
{"chat_id": 1, "parent_chat_id": 77, "timestamp": 62, "input_length": 20, "output_length": 6, "hash_ids": [8, 2]}
{"chat_id": 2, "parent_chat_id": 0, "timestamp": 70.25, "input_length": 60, "output_length": 7, "hash_ids": [1, 2, 4, 5]}
{"chat_id": 3, "parent_chat_id": 0, "timestamp": 71.1, "input_length": 17, "output_length": 8, "hash_ids": [1, 6]}
`,
		want: []replay.Turn{
			turn(0, 40, 5, 0, 0, 0), turn(900*ms, 20, 6, 0, 0, 0), turn(9150*ms, 60, 7, 1, 32, 1), turn(10*sec, 17, 8, 1, 16, 1),
		},
	},
	{
		name: "WEKA",
		content: `{"id": "a", "block_size": 64, "hash_id_scope": "local", "requests": [
{"t": 2, "type": "n", "in": 130, "out": 1, "hash_ids": [1, 2], "api_time": 3.4},
{"type": "subagent", "requests": [
  {"t": 0, "type": "n", "in": 70, "out": 2, "hash_ids": [7], "api_time": 1},
  {"t": 10, "type": "n", "in": 140, "out": 3, "hash_ids": [7, 8]}], "t": 5},
{"t": 9, "type": "s", "in": 200, "out": 0, "hash_ids": [1, 2, 3], "api_time": 30},
{"t": 12, "type": "subagent", "status": "failed"},
{"t": 20, "type": "n", "in": 255, "out": 4, "hash_ids": [1, 2, 3]}]}`,
		want: []replay.Turn{
			turn(0, 130, 1, 0, 0, 0),
			turn(3*sec, 70, 2, 0, 0, 1), // 0.4 s of overlap may be rounding
			turn(7*sec, 200, 0, 1, 128, 1),
			turn(13*sec, 140, 3, 2, 64, 2),
			turn(18*sec, 255, 4, 3, 192, 1), // the third was still running
		},
	},
	{
		name: "WEKA with two conversations and a late block size",
		content: `{"requests": [{"t": 0, "in": 35, "out": 1, "hash_ids": [1]}, {"t": 4, "in": 40, "out": 2, "hash_ids": [1]}], "block_size": 32}
{"hash_id_scope": "global", "requests": [{"t": 9, "in": 64, "out": 3, "hash_ids": [1]}]}`,
		want:  []replay.Turn{turn(0, 35, 1, 0, 0, 0), turn(0, 64, 3, 0, 0, 0), turn(4*sec, 40, 2, 1, 32, 1)},
		codes: []string{"trace_hash_scope"},
	},
	{
		name:    "Azure 2023",
		content: azureHeader + "2023-03-04 10:00:00.1000001,300,40\n2023-03-04 10:00:02.6000000,5000,0",
		want:    []replay.Turn{turn(0, 300, 40, 0, 0, 0), turn(2500*ms-100, 5000, 0, 0, 0, 0)},
	},
	{
		name:    "Azure 2024",
		content: azureHeader + "2024-05-10 23:59:59.750000+00:00,300,40\n2024-05-11 02:00:00+02:00,50,4\n",
		want:    []replay.Turn{turn(0, 300, 40, 0, 0, 0), turn(250*ms, 50, 4, 0, 0, 0)},
	},
	{
		name: "BurstGPT",
		content: `Timestamp,Session ID,Elapsed time,Model,Request tokens,Response tokens,Total tokens,Log Type
900.0,a,1,GPT-4,10,0,10,Conversation log
1000.0,a,4,GPT-4,20,1,21,Conversation log
1001.0,,1,GPT-4,30,2,32,API log
1005.0,,1,GPT-4,40,3,43,API log
1010.0,a,60,GPT-4,50,4,54,Conversation log
1020.5,a,2,GPT-4,60,5,65,Conversation log
`,
		want: []replay.Turn{
			turn(0, 20, 1, 0, 0, 0), turn(1*sec, 30, 2, 0, 0, 0), turn(5*sec, 40, 3, 0, 0, 0),
			turn(10*sec, 50, 4, 0, 0, 1), turn(20500*ms, 60, 5, 0, 0, 1),
		},
		codes: []string{"trace_failed_rows"},
	},
	{
		name: "OpenAI batch",
		content: `{"custom_id": "a", "method": "POST", "url": "/v1/chat/completions", "body": ` + chatBody + "}\n" +
			`{"custom_id": "b", "method": "POST", "url": "/v1/chat/completions", "body": ` + imageBody + "}\n",
		want: []replay.Turn{
			{PromptTokens: 7, OutputTokens: 7, Body: []byte(chatBody)},
			{PromptTokens: 6, OutputTokens: 9, Body: []byte(imageBody), After: 1},
		},
		codes: []string{"trace_tokens_estimated"},
	},
}

func TestFormats(t *testing.T) {
	utf16 := func(s string, order unicode.Endianness, mark unicode.BOMPolicy) string {
		encoded, err := unicode.UTF16(order, mark).NewEncoder().String(s)
		if err != nil {
			t.Fatal(err)
		}
		return encoded
	}
	for _, sample := range samples {
		for saved, content := range map[string]string{
			"plain":        sample.content,
			"gzip":         gzipped(t, sample.content),
			"BOM and CRLF": "\ufeff" + strings.ReplaceAll(sample.content, "\n", "\r\n"),
			"CR":           strings.ReplaceAll(sample.content, "\n", "\r"),
			"blank lines":  "\n" + strings.ReplaceAll(sample.content, "\n", "\n\n"),
			"UTF-16":       utf16(sample.content, unicode.LittleEndian, unicode.UseBOM),
			"UTF-16BE":     utf16(sample.content, unicode.BigEndian, unicode.UseBOM),
		} {
			t.Run(sample.name+"/"+saved, func(t *testing.T) {
				check(t, mustRead(t, content, 0), sample.want, sample.codes...)
			})
		}
	}
}

func TestBadRows(t *testing.T) {
	const (
		good  = `{"timestamp": 0, "input_length": 5, "output_length": 1}` + "\r\n\r\n"
		azure = "Title\n\n" + azureHeader + "2024-05-10 10:00:00.5,1,2\n\n"
	)
	for _, c := range []struct{ name, content, where, what string }{
		{"negative", good + `{"timestamp": 0, "input_length": -5, "output_length": 1}`, "line 3", `input_length is "-5"`},
		{"missing", good + `{"timestamp": 0, "input_length": 5}`, "line 3", "output_length is missing"},
		{"huge time", good + `{"timestamp": 1e30, "input_length": 5, "output_length": 1}`, "line 3", `timestamp is "1e30"`},
		{"bad id", good + `{"timestamp": 0, "hash_ids": [1.5]}`, "line 3", `hash_ids is "1.5"`},
		{"ids not a list", good + `{"timestamp": 0, "hash_ids": 12}`, "line 3", `hash_ids "12"`},
		{"mixed formats", good + `{"chat_id": 4}`, "line 3", "separate files"},
		{"not JSON", good + "oops\n" + good, "line 3", `"oops"`},
		{"first row not JSON", `{"timestamp": NaN}`, "line 1", "NaN"},
		{"stray bracket", good + "]\n" + good, "line 3", "correct or delete"},
		{"cut short", good + `{"timestamp": 0, "inp`, "line 3", "ends in the middle"},
		{"far down", strings.Repeat(good, 5000) + "{}", "line 10001", "timestamp is missing"},
		{"WEKA", "{\"requests\": [\n{\"t\": 0, \"in\": 1, \"out\": 1},\n{\"t\": 1, \"in\": \"x\"}]}", "line 3", `request 2 of its list, in is "x"`},
		{"WEKA block size", `{"block_size": 0, "requests": []}`, "line 1", `block_size is "0"`},
		{"WEKA nesting", strings.Repeat(`{"requests": [`, 100), "line 1", "nested"},
		{"batch of embeddings", `{"custom_id": "a", "url": "/v1/embeddings", "body": {"input": "x"}}`, "line 1", `"/v1/embeddings"`},
		{"batch without messages", `{"custom_id": "a", "body": {}}`, "line 1", "body.messages is missing"},
		{"batch in Windows-1252", `{"custom_id": "a", "body": ` + strings.ReplaceAll(imageBody, "é", "\xe9") + "}", "line 1", "save the file as UTF-8"},
		{"count in Windows-1252", azure + "2024-05-10 10:00:01,12\xa0000,2\n", "line 6", "save the file as UTF-8"},
		{"count", azure + "2024-05-10 10:00:01,n/a,2\n", "line 6", `ContextTokens is "n/a"`},
		{"fraction", azure + "2024-05-10 10:00:01,1,2.5\n", "line 6", `GeneratedTokens is "2.5"`},
		{"date", azure + "2024-02-30 10:00:01,1,2\n", "line 6", `"2024-02-30 10:00:01"`},
		{"bare thousands", azure + "2024-05-10 10:00:01,4,808,2\n", "line 6", "4 cells"},
		{"other separator", azure + "2024-05-10 10:00:01;1;2\n", "line 6", "has no ','"},
		{"open quote", azure + "\"2024-05-10 10:00:01,1,2\nmore\n", "line 6", "quotes"},
		{"missing column", "TIMESTAMP,ContextTokens\n2024-05-10 10:00:01,1\n", "line 1", "no GeneratedTokens"},
		{"column twice", "TIMESTAMP,ContextTokens,ContextTokens,GeneratedTokens\n1,2,3,4\n", "line 1", "ContextTokens twice"},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, err := read(t, c.content, 0)
			checkError(t, err, "sample, "+c.where+": ", c.what)
		})
	}
}
