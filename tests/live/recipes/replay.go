// Prints the name of each key's node in hex. tests/replays.py describes the input.
package main

import (
	"encoding/hex"
	"fmt"
	"io"
	"log"
	"os"
	"strings"

	"example/anyring"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	input := strings.TrimSuffix(string(must(io.ReadAll(os.Stdin))), "\n")
	for _, line := range strings.Split(input, "\n") {
		fields := strings.Split(line, "\t")
		ring, keys := must(anyring.FromJSON([]byte(fields[0]))), fields[1:]
		for at, spelled := range keys {
			keys[at] = string(must(hex.DecodeString(spelled)))
		}
		for at, name := range ring.GetMany(keys) {
			if name != ring.Get(keys[at]) || len(ring.GetMany(nil)) != 0 {
				log.Fatalf("Get and GetMany differ for %q", keys[at])
			}
			fmt.Printf("%x,", name)
		}
		fmt.Println()
	}
}
