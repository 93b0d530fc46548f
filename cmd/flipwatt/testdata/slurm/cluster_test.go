//go:build linux

// Package slurm tests the scripts of flipwatt slurm on a real Slurm, whose nodes are all this machine. It needs root and takes
// minutes, so it lies where ./... does not look:
//
//	go test -count=1 -v ./cmd/flipwatt/testdata/slurm
package slurm

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// inNamespaces is set for the copy of the test that runs in its own network and process namespaces.
const inNamespaces = "FLIPWATT_SLURM_TEST_INSIDE"

const slurmNeeds = "the Slurm test needs root, the right to make network and PID namespaces, and Debian's slurm-wlm, munge and iproute2 (their services need not run)"

// isolate builds flipwatt, runs the test again where the only network is loopback, and
// reports whether this is that run. There the test is process 1, so the kernel ends every daemon and
// job when it ends, however it ends.
func isolate(t *testing.T) (inside bool) {
	if os.Getenv(inNamespaces) != "" {
		if os.Getpid() != 1 {
			t.Fatalf("%s is for the test's own use: unset it", inNamespaces)
		}
		return true
	}
	for _, program := range []string{"unshare", "ip", "munged", "slurmctld", "slurmd", "sbatch"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Fatalf("%v: %s", err, slurmNeeds)
		}
	}
	unshare := []string{"--net", "--pid", "--mount-proc", "--kill-child"}
	if out, err := exec.Command("unshare", append(unshare, "true")...).CombinedOutput(); err != nil {
		t.Fatalf("%s%s", out, slurmNeeds)
	}
	self, err := os.Executable()
	check(t, err)
	dir := shortTempDir(t)
	output(t, "go", "build", "-o", dir, "github.com/flipwatt/flipwatt/cmd/flipwatt")
	cmd := exec.Command("unshare", append(unshare, self, "-test.v", "-test.run=^"+t.Name()+"$", "-test.timeout=8m")...)
	cmd.Env = []string{inNamespaces + "=1", "PATH=" + dir + ":" + os.Getenv("PATH"), "TMPDIR=" + dir}
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	check(t, cmd.Run())
	return false
}

// shortTempDir leaves room for a socket's name below it.
func shortTempDir(t *testing.T) string {
	dir, err := os.MkdirTemp("", "slurm")
	check(t, err)
	t.Cleanup(func() { check(t, os.RemoveAll(dir)) })
	return dir
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Each node claims more CPUs than it may have, and GPUs that are copies of /dev/null. A job in high pre-empts those in low.
const slurmConf = `ClusterName=test
SlurmctldHost=$HOST(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmctldPort=16817
SlurmUser=root
AuthInfo=socket=$DIR/munge.sock
StateSaveLocation=$DIR/state
SlurmdSpoolDir=$DIR/spool-%n
SlurmctldPidFile=$DIR/slurmctld.pid
SlurmdPidFile=$DIR/slurmd-%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
GresTypes=gpu
KillWait=5
NodeName=n[1-2] NodeHostname=$HOST NodeAddr=127.0.0.1 Port=[16821-16822] CPUs=8 Gres=gpu:4
NodeName=n3 NodeHostname=$HOST NodeAddr=127.0.0.1 Port=16823 CPUs=8 Gres=gpu:2
PartitionName=all Nodes=n[1-3] PriorityTier=1 State=UP
PartitionName=low Nodes=n1 Default=YES PriorityTier=1 State=UP
PartitionName=high Nodes=n1 PriorityTier=2 PreemptMode=OFF State=UP
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
`

// startSlurm starts a cluster of three nodes in a new working directory, and points Slurm's commands at it.
func startSlurm(t *testing.T) {
	dir := shortTempDir(t)
	t.Chdir(dir)
	t.Setenv("SLURM_CONF", filepath.Join(dir, "slurm.conf"))
	host, err := os.Hostname()
	check(t, err)
	host, _, _ = strings.Cut(host, ".")
	files := map[string]string{
		"slurm.conf": strings.NewReplacer("$HOST", host, "$DIR", dir).Replace(slurmConf),
		"gres.conf":  "NodeName=n[1-2] Name=gpu File=" + dir + "/gpu[0-3]\nNodeName=n3 Name=gpu File=" + dir + "/gpu[0-1]\n",
		"munge.key":  rand.Text() + rand.Text(),
	}
	for i := range 4 {
		check(t, syscall.Mknod(fmt.Sprint("gpu", i), syscall.S_IFCHR|0o600, 1<<8|3))
	}
	for name, text := range files {
		check(t, os.WriteFile(name, []byte(text), 0o600))
	}
	output(t, "ip", "link", "set", "lo", "up")
	// With only 127.0.0.1, the C library takes the machine for one without IPv4.
	output(t, "ip", "address", "add", "127.0.0.2/8", "dev", "lo")
	startDaemon(t, "munged", "--foreground", "--force", "--socket="+dir+"/munge.sock", "--key-file="+dir+"/munge.key",
		"--pid-file="+dir+"/munge.pid", "--seed-file="+dir+"/munge.seed")
	await(t, "munged", func() bool { _, err := os.Stat("munge.sock"); return err == nil })
	startDaemon(t, "slurmctld", "-D")
	for _, node := range []string{"n1", "n2", "n3"} {
		startDaemon(t, "slurmd", "-D", "-N", node)
	}
	await(t, "idle nodes", func() bool {
		state, _ := exec.Command("sinfo", "--noheader", "--partition=all", "--format=%T").Output()
		return string(state) == "idle\n"
	})
}

func startDaemon(t *testing.T, name string, args ...string) {
	log, err := os.Create(filepath.Join(t.TempDir(), name+".log"))
	check(t, err)
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Stdout, cmd.Stderr = log, log
	check(t, cmd.Start())
	t.Cleanup(func() {
		_, _ = cmd.Wait(), log.Close() // killed when the context ended
		if text, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("the end of %s's log:\n%s", name, text[max(0, len(text)-2000):])
		}
	})
}

// output runs a command that must succeed.
func output(t *testing.T, name string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(name, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", name, args, err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	start := time.Now()
	for !done() {
		if time.Since(start) > 3*time.Minute {
			t.Fatalf("gave up waiting for %s", what)
		}
		time.Sleep(300 * time.Millisecond)
	}
	t.Logf("%s after %.0f s", what, time.Since(start).Seconds())
}
