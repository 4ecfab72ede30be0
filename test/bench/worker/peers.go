package main

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/serf/serf"
	"github.com/libp2p/go-libp2p"
	pubsub "github.com/libp2p/go-libp2p-pubsub"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/p2p/security/noise"
	"github.com/libp2p/go-libp2p/p2p/transport/tcp"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"meshd/test/bench/wire"
)

const (
	topicName = "bench"
	// The queues are as long as meshd's. With its defaults gossipsub drops most of a burst.
	outQueue, inQueue = 4096, 16384
)

// bytesNode is a node of a system that carries plain bytes.
type bytesNode struct {
	size    int
	publish func(context.Context, []byte) error
	// batch, if set, is a quicker way for several messages than one after another.
	batch func(context.Context, [][]byte) error
}

func (b bytesNode) prepare(lines wire.Lines, _ bool) func(context.Context) error {
	messages := make([][]byte, lines.Count)
	for i := range messages {
		messages[i] = make([]byte, b.size)
		binary.BigEndian.PutUint32(messages[i], uint32(lines.First+i))
	}
	return func(ctx context.Context) error {
		if len(messages) > 1 && b.batch != nil {
			return b.batch(ctx, messages)
		}
		for _, m := range messages {
			if err := b.publish(ctx, m); err != nil {
				return err
			}
		}
		return nil
	}
}

func (w *worker) receive(message []byte) {
	w.inbox.note(int(binary.BigEndian.Uint32(message)), wire.Now())
}

func (w *worker) openGossipsub(ctx context.Context, o wire.Open) (addr string, err error) {
	host, err := libp2p.New(libp2p.ListenAddrStrings("/ip4/127.0.0.1/tcp/0"), libp2p.Transport(tcp.NewTCPTransport),
		libp2p.Security(noise.ID, noise.New), libp2p.DisableRelay(), libp2p.DisableMetrics())
	if err != nil {
		return "", err
	}
	router, err := pubsub.NewGossipSub(ctx, host, pubsub.WithFloodPublish(true), pubsub.WithMessageSignaturePolicy(pubsub.StrictSign),
		pubsub.WithPeerOutboundQueueSize(outQueue), pubsub.WithValidateQueueSize(inQueue))
	if err != nil {
		return "", err
	}
	topic, err := router.Join(topicName)
	if err != nil {
		return "", err
	}
	subscription, err := topic.Subscribe(pubsub.WithBufferSize(outQueue))
	if err != nil {
		return "", err
	}
	go func() {
		for {
			m, err := subscription.Next(ctx)
			if err != nil {
				w.fail(err)
				return
			}
			w.receive(m.Data)
		}
	}()
	for _, addr := range o.Peers {
		info, err := peer.AddrInfoFromString(addr)
		if err != nil {
			return "", err
		}
		if err := host.Connect(ctx, *info); err != nil {
			return "", err
		}
	}
	w.system = bytesNode{size: o.Size, publish: func(ctx context.Context, m []byte) error { return topic.Publish(ctx, m) }}
	return fmt.Sprintf("%s/p2p/%s", host.Addrs()[0], host.ID()), nil
}

func (w *worker) openSerf(o wire.Open) (addr string, err error) {
	events := make(chan serf.Event, outQueue)
	config := serf.DefaultConfig()
	config.NodeName, config.EventCh = strconv.Itoa(len(o.Peers)), events
	config.UserEventSizeLimit = 1024 // A meshd line does not fit the default.
	config.LogOutput, config.MemberlistConfig.LogOutput = io.Discard, io.Discard
	config.MemberlistConfig.BindAddr, config.MemberlistConfig.BindPort = "127.0.0.1", 0
	// Compression would shrink the padding, which stands for keys and a signature, to nothing.
	config.MemberlistConfig.EnableCompression = false
	s, err := serf.Create(config)
	if err != nil {
		return "", err
	}
	go func() {
		for e := range events {
			if user, ok := e.(serf.UserEvent); ok {
				w.receive(user.Payload)
			}
		}
	}()
	if _, err := s.Join(o.Peers, true); err != nil {
		return "", err
	}
	w.system = bytesNode{size: o.Size, publish: func(_ context.Context, m []byte) error { return s.UserEvent(topicName, m, false) }}
	self := s.LocalMember()
	return net.JoinHostPort(self.Addr.String(), strconv.Itoa(int(self.Port))), nil
}

func (w *worker) openJetStream(ctx context.Context, o wire.Open) error {
	var js jetstream.JetStream
	err := retry(ctx, func(context.Context) error {
		conn, err := nats.Connect(strings.Join(o.Peers, ","), nats.DontRandomize())
		if err == nil {
			js, err = jetstream.New(conn)
		}
		return err
	})
	if err != nil {
		return err
	}
	err = retry(ctx, func(ctx context.Context) error {
		if !o.Receives {
			_, err := js.CreateStream(ctx, jetstream.StreamConfig{Name: topicName, Replicas: len(o.Peers), Storage: jetstream.FileStorage})
			return err
		}
		consumer, err := js.OrderedConsumer(ctx, topicName, jetstream.OrderedConsumerConfig{})
		if err == nil {
			_, err = consumer.Consume(func(m jetstream.Msg) { w.receive(m.Data()) })
		}
		return err
	})
	w.system = bytesNode{
		size: o.Size,
		publish: func(ctx context.Context, m []byte) error {
			_, err := js.Publish(ctx, topicName, m)
			return err
		},
		batch: func(ctx context.Context, messages [][]byte) error {
			for _, m := range messages {
				if _, err := js.PublishAsync(topicName, m); err != nil {
					return err
				}
			}
			select {
			case <-js.PublishAsyncComplete():
			case <-ctx.Done():
			}
			return ctx.Err()
		},
	}
	return err
}

// retry waits out the start of the NATS servers and their election.
func retry(ctx context.Context, try func(context.Context) error) (err error) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline) && ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		attempt, cancel := context.WithTimeout(ctx, time.Second)
		err = try(attempt)
		if cancel(); err == nil {
			break
		}
	}
	return errors.Join(err, ctx.Err())
}

func (w *worker) openDisk(o wire.Open) error {
	f, err := os.CreateTemp(o.Dir, "log")
	w.system = bytesNode{size: o.Size, publish: func(_ context.Context, m []byte) error {
		_, err := f.Write(m)
		return errors.Join(err, f.Sync())
	}}
	return err
}
