package trace_test

import (
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/replay"
)

func TestSpreadsheetLayouts(t *testing.T) {
	want := []replay.Turn{turn(0, 4808, 10, 0, 0, 0), turn(1500*ms, 12000, 8, 0, 0, 0)}
	for name, content := range map[string]string{
		"German":             "sep=;\nMy \"trace;;\n;;\nTIMESTAMP;ContextTokens;GeneratedTokens\n01.02.2024 23:59:59,5;4.808;10\n;;\n02.02.2024 00:00:01,0;12.000;8,00\n",
		"French":             "TIMESTAMP\tContextTokens\tGeneratedTokens\n16/11/2023 18:00:00,5\t4\u202f808\t10\n16/11/2023 18:00:02\t12\u00a0000\t8\n",
		"American":           azureHeader + "11/16/23 12:59:59.5 PM,\"4,808\",10.0\n11/16/23 1:00:01 PM,\"12,000.00\",8\n",
		"reordered":          ",generated_tokens, Context Tokens ,Timestamp\n0,10,4808,2024-01-02T10:00:00.5Z\n1,8,1.2000E+04,2024-01-02T11:00:02+0100\n",
		"month names":        azureHeader + "\"Thursday, November 16, 2023 10:00:00.5\",4808,10\n\"Thursday, November 16, 2023 10:00:02\",12000,8\n",
		"short names":        azureHeader + "16-Nov-23 10:00:00.5,4808,10\n16-Nov-23 10:00:02,12000,8\n",
		"end of May":         azureHeader + "31 May 2024 23:59:59.5,4808,10\n1 Jun 2024 00:00:01,12000,8\n",
		"within May":         azureHeader + "10 May 2024 11:59:59.5\u202fpm,4808,10\n11 May 2024 12:00:01\u202fam,12000,8\n",
		"sign shown":         "Timestamp;Request tokens;Response tokens\n999,5;4808;10\n1.001;12000;8\n",
		"Windows-1252 title": "R\xe9sum\xe9\n" + burstHeader + "1,4808,10\n2.5,12000,8\n",
		"either order":       azureHeader + "01/02/2024 10:00:00.5,4808,10\n01/02/2024 10:00:02,12000,8\n",
		"day found late":     azureHeader + "12/02/2024 23:59:59.5,4808,10\n13/02/2024 00:00:01,12000,8\n",
		"Unix time":          azureHeader + "1700000000.5,4808,10\n1700000002,12000,8\n",
		"joined files":       azureHeader + "2024/1/2 10:00:00.5,4808,10\n\ufeff" + azureHeader + "2024/1/2 10:00:02,12000,8\n",
		"decimal comma":      "Timestamp;Request tokens;Response tokens\n19.440.110,5;4808;10\n19.440.112;12000;8\n",
		"three decimals":     burstHeader + "1.250,4808,10\n2.750,12000,8\n",
	} {
		t.Run(name, func(t *testing.T) { check(t, mustRead(t, content, 0), want) })
	}
}

func TestSpreadsheetLossIsReported(t *testing.T) {
	for _, c := range []struct {
		name, content, code string
		second              time.Duration
	}{
		{"whole seconds", azureHeader + "2024-01-02 10:00:00,1,2\n2024-01-02 10:00:07,3,4\n", "trace_times_cut", 7 * sec},
		{"whole minutes", azureHeader + "1/2/2024 10:00,1,2\n1/2/2024 10:01,3,4\n", "trace_times_cut", time.Minute},
		{"day numbers", azureHeader + "45246.5,1,2\n45246.50001,3,4\n", "trace_times_cut", 864 * ms},
	} {
		t.Run(c.name, func(t *testing.T) {
			check(t, mustRead(t, c.content, 0), []replay.Turn{turn(0, 1, 2, 0, 0, 0), turn(c.second, 3, 4, 0, 0, 0)}, c.code)
		})
	}
}

func TestSpreadsheetDoubtIsRefused(t *testing.T) {
	for _, c := range []struct{ name, content, where, what string }{
		{"day or month", azureHeader + "01/02/2024 23:59:59,1,2\n02/02/2024 00:00:01,1,2\n", "line 3", "the day or the month"},
		{"both orders", azureHeader + "13/02/2024 10:00:00,1,2\n02/14/2024 10:00:00,1,2\n", "line 3", "unlike line 2"},
		{"year or day", azureHeader + "23/11/16 23:59:59,1,2\n23/11/17 00:00:01,1,2\n", "line 3", "two-digit year"},
		{"year or day, with dashes", azureHeader + "23-11-16 23:59:59,1,2\n", "line 2", "write it as 2024-05-10"},
		{"date after a number", azureHeader + "45246.5,1,2\n2024-01-02 10:00:00,1,2\n", "line 3", "not a date"},
		{"thousands in seconds", "Timestamp;Request tokens;Response tokens\n5;1;2\n1.005;3;4\n", "line 3", "thousands or decimals"},
		{"a point that breaks the order", burstHeader + "900,1,2\n1.005,3,4\n", "line 3", "thousands or decimals"},
		{"a point before a decimal comma", burstHeader + "1.005,1,2\n\"1.006,5\",3,4\n", "line 2", "thousands or decimals"},
		{"minutes and seconds", azureHeader + "17:04.0,1,2\n", "line 2", "without its date"},
		{"date alone", azureHeader + "2024-01-02,1,2\n", "line 2", "without a time of day"},
		{"rounded time", burstHeader + "1.94E+07,1,2\n", "line 2", "rounded"},
		{"rounded count", burstHeader + "1,1.23E+05,2\n", "line 2", "rounded"},
		{"three zeros", burstHeader + "1,374.000,2\n", "line 2", "thousands or decimals"},
		{"one fraction", burstHeader + "1,4808,2\n2,12.500,2\n", "line 3", "thousands or decimals"},
		{"seconds", burstHeader + "\"1,250\",1,2\n\"2,750\",1,2\n", "line 2", "thousands or decimals"},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, err := read(t, c.content, 0)
			checkError(t, err, "sample, "+c.where+": ", c.what)
		})
	}
}
