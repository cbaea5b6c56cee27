package main

import (
	"log/slog"
	"net"

	"github.com/miekg/dns"
)

const zone = "rig.test."

// resolver acts as a recursive DNS server that knows only the root zone and rig.test.
type resolver struct {
	site net.IP
	log  *slog.Logger
}

// ServeDNS answers a query. The DNS server has already rejected any message that does not have exactly one question.
func (r resolver) ServeDNS(w dns.ResponseWriter, query *dns.Msg) {
	q := query.Question[0]
	reply := new(dns.Msg).SetReply(query)
	reply.RecursionAvailable = true
	header := dns.RR_Header{Name: q.Name, Rrtype: q.Qtype, Class: dns.ClassINET, Ttl: 30}
	soa := &dns.SOA{
		Hdr: dns.RR_Header{Name: ".", Rrtype: dns.TypeSOA, Class: dns.ClassINET, Ttl: 30},
		Ns:  "ns." + zone, Mbox: "hostmaster." + zone, Serial: 1, Refresh: 1800, Retry: 900, Expire: 86400, Minttl: 30,
	}
	inZone := dns.IsSubDomain(zone, q.Name)
	switch {
	case q.Name == "." && q.Qtype == dns.TypeNS:
		reply.Answer = []dns.RR{&dns.NS{Hdr: header, Ns: soa.Ns}}
	case q.Name == "." && q.Qtype == dns.TypeSOA:
		reply.Answer = []dns.RR{soa}
	case inZone && q.Qtype == dns.TypeA:
		reply.Answer = []dns.RR{&dns.A{Hdr: header, A: r.site}}
	case inZone || q.Name == ".":
		reply.Ns = []dns.RR{soa}
	default:
		reply.Rcode = dns.RcodeNameError
		reply.Ns = []dns.RR{soa}
	}
	r.log.Info("dns", "from", w.RemoteAddr().String(), "name", q.Name, "type", dns.Type(q.Qtype).String(), "result", dns.RcodeToString[reply.Rcode])
	if err := w.WriteMsg(reply); err != nil {
		r.log.Warn("dns reply", "error", err)
	}
}
