package foreign

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/flipwatt/flipwatt/results"
)

func init() { time.Local, _ = time.LoadLocation("Europe/Berlin") }

// scanned reads a log, and then any windows. It gives each card's name with its first and last reading, as W@s.
func scanned(t *testing.T, text, windows string, opts LogOptions) (string, error) {
	var first, last []string
	log, err := ScanLog(tempFile(t, "log.csv", text), opts, func(results.Sample) {}, func(r *Reading) {
		reading := fmt.Sprintf("%v@%g", cmp.Or(r.PowerW, r.AverageW, r.InstantW, r.EnergyJ), r.AtS)
		if r.Card == len(first) {
			first, last = append(first, reading), append(last, "")
		}
		last[r.Card] = reading
	})
	if err != nil {
		return "", err
	}
	var cards []string
	for i := range first {
		cards = append(cards, strings.TrimSpace(fmt.Sprint(log.Cards[i], " ", first[i], " ", last[i])))
	}
	if windows != "" {
		_, found, err := log.ReadWindows(tempFile(t, "w.csv", "start,end\n"+windows))
		if err != nil {
			return "", err
		}
		cards = append(cards, fmt.Sprint("window ", found[0].StartS, found[0].EndS))
	}
	return strings.Join(cards, "; "), nil
}

// polls is 12 polls, a second apart. Each format is a row, and takes the second.
func polls(formats ...string) (text string) {
	for s := range 12 {
		for _, format := range formats {
			text += strings.ReplaceAll(format, "SS", fmt.Sprintf("%02d", s)) + "\n"
		}
	}
	return text
}

// evenly is a table with a row each second, and nothing to tell cards apart.
func evenly(rows int, watts func(row int) int) string {
	text := "time_s,power_w\n"
	for i := range rows {
		text += fmt.Sprint(i, ",", watts(i), "\n")
	}
	return text
}

func lines(rows ...string) string { return strings.Join(rows, "\n") + "\n" }

const (
	day        = "2026/03/04 10:00:"
	dmonHeader = "#Date       Time        gpu    pwr  gtemp  mtemp\n#YYYYMMDD   HH:MM:SS    Idx      W      C      C\n"
	dcgmHead   = "#Entity   POWER    TOTEC\nID          W       mJ\n"
	one, two   = "250@0 250@11", "0 250@0 250@11; 1 100@0 100@11"
)

var (
	smiUnnamed = "timestamp, serial, power.draw [W]\n" + polls(day+"SS.000, [N/A], 250.00 W", day+"SS.002, [N/A], 100.00 W")
	dmon       = dmonHeader + polls(" 20260304   10:00:SS      0    250     50      -", " 20260304   10:00:SS      1    100     50      -")
	dcgmi      = dcgmHead + polls("GPU 0     250.000  1SS000", "GPU-I 3   N/A   N/A", "GPU 1     100.000  2SS000")
	pythonLog  = polls("2026-03-04 10:00:SS,110,250")
	fields     = "card,stamp_ms,field,value\n" + polls("0,SS000,power,250", "0,SS500,throttled,1")
	overnight  = lines("time,power_w", "03/04/2026 23:59:58,1", "03/04/2026 23:59:59,1", "04/04/2026 00:00:00,1")
	fromFive   = "time_s,power_w\n" + polls("1SS,250") + polls("2SS,250")
	twice      = lines("time,power_w", "2026-10-25 01:59:00,1", "2026-10-25 02:30:00,1", "2026-10-25 02:59:00,1",
		"2026-10-25 02:00:00,1", "2026-10-25 02:30:00,1", "2026-10-25 03:00:00,1")
)

func TestLogsAreRead(t *testing.T) {
	for _, c := range []struct {
		name, log, windows string
		opts               LogOptions
		want               string
	}{
		{name: "dmon", log: dmon, want: two},
		{name: "dmon repeats its header", log: strings.Replace(dmon, "\n 20260304   10:00:05", "\n"+dmonHeader+" 20260304   10:00:05", 1), want: two},
		{name: "dmon as CSV", log: "#Date, Time, gpu, pwr, gtemp\n#YYYYMMDD, HH:MM:SS, Idx, W, C\n" + polls("20260304, 10:00:SS, 0, 250, 40"), want: "0 " + one},
		{name: "dmon without its units", log: "#Time gpu pwr gtemp\n" + polls("10:00:SS 0 250 40"), want: "0 " + one},
		{name: "seconds for a log in ms", log: "time_ms,power_w\n" + polls("SS000,250"), windows: "2 s,9 s", want: one + "; window 2 9"},
		{name: "dmon without times", log: "# gpu   pwr gtemp\n# Idx     W     C\n" + polls("    0   250    40", "    1   100    40"), opts: LogOptions{Interval: time.Second}, want: two},
		{
			name: "dmon over midnight", log: lines("#Time gpu pwr gtemp", "#HH:MM:SS Idx W C", " 23:59:59 0 250 40", " 00:00:00 0 250 40", " 00:00:01 0 250 40"),
			windows: "23:59:59,00:00:01", want: "0 250@0 250@2; window 0 2",
		},
		{name: "dcgmi", log: dcgmi + dcgmHead, opts: LogOptions{Interval: time.Second}, want: two},
		{
			name: "dcgmi with stamps", want: "0 " + one,
			log: lines("2026-03-04 09:59:59 #Entity POWER", "2026-03-04 09:59:59 ID") + polls("2026-03-04 10:00:SS GPU 0 250.000") + "2026-03-04 10:00:12 #Entity POWER\n",
		},
		{name: "the module's power is not the card's", log: "timestamp, module.power.draw.instant [W], power.draw.instant [W], power.limit [W]\n" + polls(day+"SS, 900, 250, 700"), want: one},
		{name: "a serial that says nothing", log: "timestamp, serial, uuid, power.draw\n" + polls(day+"SS, [N/A], 0, 250", day+"SS, [N/A], 1, 100"), want: two},
		{name: "a lost card", log: "timestamp, uuid, power.draw\n" + polls(day+"SS, 0, 250") + day + "12, [GPU is lost], [GPU is lost]\n", want: "0 " + one},
		{name: "cards in turn", log: smiUnnamed, opts: LogOptions{Card: "turns:2"}, want: "0 250@0 250@11; 1 100@0.002 100@11.002"},
		{name: "a square wave", log: evenly(3000, func(i int) int { return 100 + i/10%2*400 }), want: "100@0 500@2999"},
		{name: "a square wave like four cards", log: evenly(40, func(i int) int { return 100 + i/2%2*400 }), opts: LogOptions{Card: "none"}, want: "100@0 500@39"},
		{name: "one card after another", log: "t_s,gpu,watts\n" + polls("SS,0,250") + polls("SS,1,100"), want: two},
		{name: "cards of two hosts", log: "t_s,host,gpu,power_w\n" + polls("SS,a,0,250", "SS,b,0,100"), opts: LogOptions{Card: "host,gpu"}, want: "a/0 250@0 250@11; b/0 100@0 100@11"},
		{name: "an index of rows", log: "index,time_s,power_w\n" + polls("SS,SS,250"), want: one},
		{name: "phases in blocks", log: "time_s,phase,power_w\n" + polls("SS,load,1") + polls("1SS,train,2"), want: "1@0 2@111"},
		{name: "a rail called GPU", log: "TIME\tGPU\n" + polls("SS\t1SS000"), opts: LogOptions{Time: "TIME:s", Power: "GPU:mW"}, want: "100@0 111@11"},
		{name: "the only power", log: "time_s,GPU0 Draw (W),power_limit_w,power_state\n" + polls("SS,250,700,P0"), want: one},
		{name: "a line of units", log: "time;power\ns;kW\n" + polls("SS;0,25"), want: one},
		{name: "a title of numbers", log: "Node 3, 2026\ntime_s,power_w\n" + polls("SS,250"), want: one},
		{name: "a date and a time", log: "Date,Time,Power [W]\n" + polls("4.3.2026,10:00:SS.5,250"), want: one},
		{name: "MLPerf", log: polls("Time,03-04-2026 10:00:SS.500,Watts,250.000000,Mark,test"), opts: LogOptions{Time: "2", Power: "4:W"}, windows: "2026-03-04 10:00:01.5,03-04-2026 10:00:03.5", want: one + "; window 1 3"},
		{name: "milliseconds after a comma", log: pythonLog, opts: LogOptions{Time: "1", Power: "2:W", TimeFormat: "%Y-%m-%d %H:%M:%S,%f"}, want: one},
		{name: "a reading after a comma", log: pythonLog, opts: LogOptions{Time: "1", Power: "2:W", TimeFormat: "%Y-%m-%d %H:%M:%S"}, want: "110@0 110@11"},
		{name: "day first", log: overnight, opts: LogOptions{TimeFormat: "%d/%m/%Y %H:%M:%S"}, want: "1@0 1@2"},
		{name: "a layout of Go's", log: overnight, opts: LogOptions{TimeFormat: "02/01/2006 15:04:05"}, want: "1@0 1@2"},
		{name: "a 13th day", log: strings.NewReplacer("03/04", "04/12", "04/04", "04/13").Replace(overnight), want: "1@0 1@2"},
		{name: "the hour that comes twice", log: twice, windows: "2026-10-25T02:30:00+02:00,2026-10-25T02:30:00+01:00", want: "1@0 1@7260; window 1860 5460"},
		{name: "an end in its first pass", log: lines("time,power_w", "2026-10-25 01:59:00,1", "2026-10-25 02:30:00,1"), windows: "0,2026-10-25 02:29:00", want: "1@0 1@1860; window 0 1800"},
		{name: "a start in its second pass", log: lines("time,power_w", "2026-10-25 02:59:00,1", "2026-10-25 03:00:00,1"), windows: "0,2026-10-25T02:00:00Z", want: "1@0 1@60; window 0 60"},
		{name: "the hour that is left out", log: lines("time,power_w", "2026-03-29 01:59:00,1", "2026-03-29 03:00:00,1"), want: "1@0 1@60"},
	} {
		if got, err := scanned(t, c.log, c.windows, c.opts); got != c.want {
			t.Errorf("%s: got %q, %v; want %q", c.name, got, err, c.want)
		}
	}
}

func TestALogThatCanBeReadInTwoWaysIsRefused(t *testing.T) {
	seconds := polls("SS,100")
	for _, c := range []struct {
		log, windows string
		opts         LogOptions
		want         string
	}{
		{log: "hello\n", want: "no row has a reading"},
		{log: seconds, want: "--time 1:s --power 2:W"},
		{log: "index, power.draw [W]\n0, 100 W\n", want: "put timestamp in the query"},
		{log: dcgmi, want: "--interval 1s"},
		{log: "time,power_w\n" + seconds, want: `log.csv:2: "time": "00" has no unit; give it as in --time 1:s`},
		{log: "time_s,power\n" + seconds, want: "--power 2:W"},
		{log: "time_s,power_draw_x\n" + seconds, opts: LogOptions{Power: "2"}, want: "has no unit"},
		{log: "time_s,temp_c\n" + seconds, want: "no column with readings"},
		{log: seconds, opts: LogOptions{Time: "1:s", Power: "3:W"}, want: "a number from 1 to 2"},
		{log: seconds, opts: LogOptions{Time: "1:s", Power: "2:J"}, want: "the unit must be W"},
		{log: seconds, opts: LogOptions{Time: "1:s", Power: "1:W"}, want: "cannot hold both"},
		{log: "0,61 C\n1,62 C\n", opts: LogOptions{Time: "1:s", Power: "2:W"}, want: "is not in W"},
		{log: "call_start_s,call_end_s,energy_mj\n0,0,1\n", opts: LogOptions{Power: "3"}, want: "flipwatt's own columns"},
		{log: "time_s,power_w\n#DIV/0!,1\n" + seconds, want: `log.csv:2: "time_s": "#DIV/0!"`},
		{log: "time_s,power_w,gpu_w\n0,900,error\n" + polls("1SS,900,300"), want: "--power 3"},
		{log: seconds + "time_s,power_w\n" + polls("1SS,100"), want: "rows of data above this header"},

		{log: "time_s,power_w,gpu_power_w\n" + polls("SS,900,300"), want: `--power 2 for "power_w", or --power 3 for "gpu_power_w"`},
		{log: "time_s,Node (W),gpuPower\n" + polls("SS,900,300"), want: "--power 3"},
		{log: "time_s,power_w,power_w\n" + polls("SS,1,2"), opts: LogOptions{Power: "power_w"}, want: "--power 3"},
		{log: "time_s,node_energy_j,gpu_power_w\n" + polls("SS,SS,1"), want: `--energy 2 for "node_energy_j", or --power 3`},
		{log: "time_s,CPU Power (W)\n" + polls("SS,90"), want: "may not be those of a card; give --power 2"},
		{log: "time_ms,power_w\n" + polls("SS000,90"), windows: "2,9", want: "like the log's times, in ms"},
		{log: "time_s,energy_j,energy_j.1\n" + polls("SS,SS,1SS"), want: "--energy 3"},
		{log: "time_s,elapsed_ms,power_w\n" + polls("SS,SS,1"), want: "--time 2"},

		{log: smiUnnamed, want: "--card turns:2 if that many cards take turns, or --card none"},
		{log: "timestamp, power.draw [W]\n" + polls(day+"SS.0, 250 W", day+"SS.5, 100 W"), want: "--card turns:2"},
		{log: "time_s,power_w\n" + polls("SS.0,250", "SS.2,250", "SS.4,250"), want: "--card turns:3"},
		{log: "time_s,power_w\n" + polls("SS.0,250", "SS.5,100"), want: "--card turns:2 if that many cards take turns, or --card none"},
		{log: "time_s,energy_j\n" + polls("SS.0,9SS00", "SS.5,1SS00"), want: "--card turns:2"},
		{log: evenly(3000, func(i int) int { return 70 + i/2000*(i%3)*100 }), want: "--card turns:3"},
		{log: evenly(3000, func(i int) int { return 300 + i%2*100 + i*i*7919%101 }), want: "--card turns:2"},
		{log: evenly(3000, func(i int) int { return 100 + i%16*(i%16)*37%200 }), want: "--card turns:16"},
		{log: evenly(3000, func(i int) int { return 100 + i%5%2*200 + i%5*5 }), want: "--card turns:5"},
		{log: "time_s,local_rank,power_w\n" + polls("SS.0,3,250", "SS.5,5,100"), want: "--card 2 if"},
		{log: "power.draw [W]\n" + polls("250 W", "250 W"), opts: LogOptions{Interval: time.Second}, want: "--card none for one"},
		{log: "time_s,dev,power_w\n" + polls("SS.0,0,250", "SS.5,1,100"), want: "--card 2 if"},
		{log: "time_s,gpu,power_w\n" + polls("SS,0,250") + polls("1SS,97,250"), want: "--card 2 if it names the cards, or --card none"},
		{log: "time_s,host,gpu,power_w\n" + polls("SS,a,0,1") + polls("1SS,b,0,1"), want: `log.csv:14: "host" is "b" here and "a"`},
		{log: "time_s,device,uuid,power_w\n" + polls("SS,H100,GPU-0,1", "SS,H100,GPU-1,1"), want: "--card 2,3"},
		{log: "timestamp, serial, power.draw\n" + polls(day+"SS, 17, 250", day+"SS, [N/A], 100"), want: "names no card"},
		{log: fields, opts: LogOptions{Time: "stamp_ms", Power: "value:W"}, want: "--card 1,3 if it tells cards or other sources apart, or --card 1,none"},
		{log: "time_s,name,power_w\n" + polls("SS.0,a,1", "SS.2,b,1", "SS.4,c,1", "SS.6,a,1", "SS.8,c,1"), want: "--card 2 if"},
		{log: "time_s,gpu,kind,power_w\n" + polls("SS,0,155,70", "SS,0,150,50"), want: "groups of 2"},
		{log: "time_s,name,energy_kwh\n" + polls("SS,try-SS,1SS"), want: "each row may have its own energy"},
		{log: "time_s,run_id,energy_kwh\n" + polls("SS,a,1SS") + polls("1SS,b,2SS"), want: `"run_id" is "b"`},

		{log: "time_s,power_w\n" + seconds + seconds, want: "log.csv:14: time runs backwards"},
		{log: pythonLog, opts: LogOptions{Time: "1", Power: "2:W"}, want: "--time-format '%Y-%m-%d %H:%M:%S,%f'"},
		{log: "time,power_w\n" + pythonLog, want: "its milliseconds"},
		{log: polls("2026-03-04T10:00:SS,110000,250"), opts: LogOptions{Time: "1", Power: "2:mW"}, want: "its milliseconds"},
		{log: overnight, want: "--time-format '%d/%m/%Y %H:%M:%S' or --time-format '%m/%d/%Y %H:%M:%S'"},
		{log: "time,power_w\n" + polls("2026-03-04 10:SS,1"), want: "with seconds"},
		{log: "time,power_w\n2026-03-29 02:30:00,1\n", want: "set TZ"},
		{log: twice, windows: "0,2026-10-25 02:30:00", want: "comes twice in the log"},
		{log: "time_s,power_w\n" + seconds, windows: "0," + day + "02", want: "give seconds instead"},
		{log: fromFive, windows: "101,109", want: "--origin zero"},
	} {
		_, err := scanned(t, c.log, c.windows, c.opts)
		wantBadInput(t, err, c.want)
	}
}

func TestALogSaysHowItWasRead(t *testing.T) {
	log, err := ScanLog(tempFile(t, "log", dmon), LogOptions{}, nil, func(*Reading) {})
	const want = `nvidia-smi dmon, with time from "Time" as local time (UTC+01:00), power from "pwr [W]" in W, 2 cards by "gpu"`
	if err != nil || log.ReadAs != want {
		t.Error(log.ReadAs, err)
	}
}

func FuzzLog(f *testing.F) {
	for _, log := range []string{dmon, dcgmi, smiUnnamed, overnight, fields, twice} {
		f.Add(log, "0,2", false)
	}
	f.Fuzz(func(t *testing.T, log, windows string, timeless bool) {
		if _, err := scanned(t, log, windows, map[bool]LogOptions{true: {Interval: time.Second}}[timeless]); err != nil {
			wantBadInput(t, err, ".csv")
		}
	})
}
