package secret_test

import (
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/internal/input/secret"
)

func TestACommandLosesItsKeysAndNothingElse(t *testing.T) {
	// Bars part the words, and every key has zq.
	keys := strings.NewReplacer("zq1 zq2", "HIDDEN", "zq1,zq2", "HIDDEN", "zq1", "HIDDEN", "zq2", "HIDDEN", "zq345678", "HIDDEN",
		"sk-zq34567890123456", "HIDDEN")
	for _, command := range []string{
		"e|--api-key|zq1|--port|1",
		"e|--api-key=zq1|--hf-token|zq2|model",
		"e|--api-key|zq1|zq2|-c|4096",
		"e|--api-key|zq1,zq2",
		"e|-hft|zq1 zq2",
		"HF_TOKEN=zq1 zq2|PGPASSWORD=zq2|CUDA_VISIBLE_DEVICES=0|e",
		"docker|run|-e|VLLM_API_KEY=zq1|--env=HF_TOKEN=zq2|image",
		"sh|-c|HF_TOKEN=zq1 e --api-key 'zq2' --port 1",
		"sh|-c|e --token zq1; echo",
		"e|--model-url|https://me:zq1@host/m?token=zq2&rev=1",
		"e|https://zq1@host/m?X-Amz-Signature=zq2",
		"e|--header|Authorization: Bearer zq1|OTEL_HEADERS=x-api-key=zq2",
		`e|--config|{"api_key": "zq1", "max_tokens": 5}`,
		"e|--api-key|zq345678|--note|is-zq345678x",
		"e|--login|sk-zq34567890123456|--accesskey|zq1",
		"e|--max-tokens|5|--api-key-file|keys.txt|--tokenizer|t|--add-bos-token|--port|1",
	} {
		if got := strings.Join(secret.HideCommand(strings.Split(command, "|")), "|"); got != keys.Replace(command) {
			t.Errorf("%s\ngives %s", command, got)
		}
	}
	if got := strings.Join(secret.HideCommand([]string{"ADD_BOS_TOKEN=1", "e", "--parallel", "1"}), " "); got != "ADD_BOS_TOKEN=HIDDEN e --parallel 1" {
		t.Errorf("a short value was hidden elsewhere: %s", got)
	}
}

func TestEachKeyOfAListIsHiddenInText(t *testing.T) {
	keys := secret.In([]string{"e", "--api-key", "ab,cd", "--token", "\xff"})
	if got := secret.Hide("bad: ab ab cd, about", keys); got != "bad: HIDDEN HIDDEN HIDDEN, about" {
		t.Errorf("got %q", got)
	}
}
