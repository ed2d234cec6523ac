// The Go runner: one key at a time through groupcache and gomemcache. See bench/measure.py.
package main

import (
	"fmt"
	"math"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/bradfitz/gomemcache/memcache"
	"github.com/golang/groupcache/consistenthash"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func lines(path string) []string {
	return strings.Split(strings.TrimSpace(string(must(os.ReadFile(path)))), "\n")
}

// Times `pass`, which fills `answers`, or prints them.
func run[T any](mode string, answers []T, pass func()) {
	if mode == "answers" {
		pass()
		for _, answer := range answers {
			fmt.Println(answer)
		}
		return
	}
	pass()
	best, deadline := time.Duration(math.MaxInt64), time.Now().Add(time.Duration(must(strconv.Atoi(mode))))
	for due := true; due; due = time.Now().Before(deadline) {
		start := time.Now()
		pass()
		if taken := time.Since(start); taken < best {
			best = taken
		}
	}
	fmt.Println(best.Nanoseconds())
}

func main() {
	mode, library, nodes, keys := os.Args[1], os.Args[2], lines(os.Args[5]), lines(os.Args[6])
	if library == "groupcache" {
		ring, answers := consistenthash.New(50, nil), make([]string, len(keys))
		ring.Add(nodes...)
		run(mode, answers, func() {
			for i, key := range keys {
				answers[i] = ring.Get(key)
			}
		})
		return
	}
	servers, answers := new(memcache.ServerList), make([]net.Addr, len(keys))
	must(0, servers.SetServers(nodes...))
	run(mode, answers, func() {
		for i, key := range keys {
			answers[i], _ = servers.PickServer(key)
		}
	})
}
