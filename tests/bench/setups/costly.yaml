# Patterns that are as slow as they can be on what bench-stall sends. A rule with `then: approval` stops no
# other from being judged, and makes the broker store the arguments whole.
rules:
  - {name: nested-repeat, when: {args: {value: {matches: '(a+)+[bc]'}}}, then: approval}
  - {name: overlapping, when: {args: {value: {matches: '(a|aa|.)*[bc]'}}}, then: approval}
  - {name: quadratic, when: {args: {value: {matches: '.*[a-z]+[0-9].*'}}}, then: approval}
  - {name: lookahead, when: {args: {value: {matches: '((?=.*$).)*[bc]'}}}, then: approval}
  - {name: near-miss, when: {args: {value: {contains: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaab}}}, then: approval}
  - {name: path, when: {args: {value: {under: /srv/app}}}, then: approval}
  - {name: host, when: {args: {value: {host: ["*a*a*a*a*a*a*a*a*b"]}}}, then: approval}
  - {name: after-all-that, when: {tools: denied}, then: deny}
limits:
  - {name: repeats, per: [args], max_calls: 1000}
