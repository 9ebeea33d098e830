package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// tuneGC lets the heap grow between collections by a fixed amount, or by a quarter
// once that is more. Go's default is to let it double, which collects every few
// hundred calls with few claims, and wastes a hundred MiB with many.
func tuneGC() {
	const headroom, leastPercent, mostPercent = 32 << 20, 25, 800
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(min(max(100*headroom/(live[0].Value.Uint64()+1), leastPercent), mostPercent)))
	runtime.AddCleanup(new(*byte), func(struct{}) { tuneGC() }, struct{}{}) // after the next collection
}
