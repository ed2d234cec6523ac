// Package anyring finds a key's server through libanyring. Copy it into your module.
package anyring

// #cgo pkg-config: anyring
// #include <anyring.h>
import "C"

import (
	"errors"
	"runtime"
	"unsafe"
)

// Ring is a list of nodes under a scheme. It never changes, and goroutines may share it.
type Ring struct {
	handle *C.anyring_ring
	names  []string
}

// FromJSON builds the ring that a document describes. The garbage collector frees it.
func FromJSON(document []byte) (*Ring, error) {
	var handle *C.anyring_ring
	var failure *C.anyring_error
	text := (*C.char)(start(document))
	if C.anyring_ring_from_json(text, C.size_t(len(document)), &handle, &failure) != C.ANYRING_OK {
		defer C.anyring_error_free(failure)
		return nil, errors.New(C.GoString(C.anyring_error_message(failure)))
	}
	ring := &Ring{handle, make([]string, C.anyring_ring_node_count(handle))}
	for index := range ring.names {
		ring.names[index] = C.GoString(C.anyring_ring_node_name(handle, C.uint32_t(index)))
	}
	runtime.SetFinalizer(ring, func(ring *Ring) { C.anyring_ring_free(ring.handle) })
	return ring, nil
}

// Get gives the name of the key's node, or "" if it has none.
func (ring *Ring) Get(key string) string {
	defer runtime.KeepAlive(ring)
	return ring.name(C.anyring_ring_get(ring.handle, start([]byte(key)), C.size_t(len(key))))
}

// GetMany gives the same for each key, in one call into the library.
func (ring *Ring) GetMany(keys []string) []string {
	defer runtime.KeepAlive(ring)
	// C may not be given Go memory that holds pointers, so the keys are packed into one buffer.
	var data []byte
	offsets := make([]C.uint64_t, len(keys)+1)
	for at, key := range keys {
		data = append(data, key...)
		offsets[at+1] = C.uint64_t(len(data))
	}
	indices := make([]C.uint32_t, len(keys))
	status := C.anyring_ring_get_packed64(ring.handle, start(data), C.size_t(len(data)),
		&offsets[0], C.size_t(len(keys)), (*C.uint32_t)(start(indices)))
	if status != C.ANYRING_OK {
		panic("anyring: the ring was not made by FromJSON")
	}
	names := make([]string, len(keys))
	for at, index := range indices {
		names[at] = ring.name(index)
	}
	return names
}

func (ring *Ring) name(index C.uint32_t) string {
	if index == C.ANYRING_NO_NODE {
		return ""
	}
	return ring.names[index]
}

func start[T any](items []T) unsafe.Pointer {
	if len(items) == 0 {
		return nil
	}
	return unsafe.Pointer(&items[0])
}
