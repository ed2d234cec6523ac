// Reads a case on standard input, and prints the name of the node that a package picks for each key.
package main

import (
	"encoding/json"
	"hash/fnv"
	"os"

	"github.com/Shopify/sarama"
	"github.com/bradfitz/gomemcache/memcache"
	"github.com/golang/groupcache/consistenthash"
)

type vectorCase struct {
	Nodes []struct {
		Name   string
		Weight int
	}
	Keys    []string
	Options struct {
		Vnodes            int
		Hash, Partitioner string
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func fnv1a(data []byte) uint32 {
	hash := fnv.New32a()
	hash.Write(data)
	return hash.Sum32()
}

func picker(name string, input vectorCase) func(key string) string {
	var names []string
	for _, node := range input.Nodes {
		for i := 0; i < node.Weight; i++ {
			names = append(names, node.Name)
		}
	}
	switch name {
	case "groupcache":
		hashes := map[string]consistenthash.Hash{"crc32": nil, "fnv1a": fnv1a}
		ring := consistenthash.New(input.Options.Vnodes, hashes[input.Options.Hash])
		ring.Add(names...)
		return ring.Get
	case "gomemcache":
		var servers memcache.ServerList
		check(servers.SetServers(names...))
		return func(key string) string {
			address, err := servers.PickServer(key)
			check(err)
			return address.String()
		}
	default:
		partitioner := map[string]sarama.PartitionerConstructor{
			"hash":      sarama.NewHashPartitioner,
			"reference": sarama.NewReferenceHashPartitioner,
		}[input.Options.Partitioner]("topic")
		return func(key string) string {
			message := sarama.ProducerMessage{Key: sarama.StringEncoder(key)}
			partition, err := partitioner.Partition(&message, int32(len(names)))
			check(err)
			return names[partition]
		}
	}
}

func main() {
	var input vectorCase
	input.Options.Vnodes, input.Options.Partitioner = 50, "hash"
	check(json.NewDecoder(os.Stdin).Decode(&input))
	pick := picker(os.Args[1], input)
	var answers []string
	for _, key := range input.Keys {
		answers = append(answers, pick(key))
	}
	check(json.NewEncoder(os.Stdout).Encode(answers))
}
