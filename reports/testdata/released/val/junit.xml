<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="bridgecheck check" tests="19" failures="1" errors="0" skipped="5" time="0.176208994">
    <testcase classname="bridgecheck.invariants" name="single-flight">
      <failure message="single-flight (L2): No poll gives a worker ID a second active lease.">FAIL single-flight (L2): No poll gives a worker ID a second active lease.&#xA;seed 3, shrunk from 19 steps to 5&#xA;&#xA;  1  12:00:00  p1      poll w1 ... paused between transactions, after 1&#xA;                         batch:&#xA;                           UPDATE brain_bridge_jobs SET state = &#39;FAILED&#39;, updated_at = datetime(&#39;now&#39;), error_json =&#xA;                         | &#39;{&#34;code&#34;:&#34;TRANSPORT_LEASE_EXPIRED_OUTCOME_UNKNOWN&#34;,&#34;message&#34;:&#34;reconcile, then retry&#34;}&#39; WHERE seq IN&#xA;                         | (SELECT seq FROM leases WHERE NOT active) =&gt; 0 changed&#xA;                           SELECT count(*) AS held FROM leases WHERE worker = &#39;w1&#39; AND active =&gt; [0]&#xA;  2  12:00:00  client  enqueue a status -&gt; ok&#xA;  3  12:00:00  client  enqueue b status -&gt; ok&#xA;  4  12:00:00  worker  poll w1 -&gt; leased a&#xA;                         batch:&#xA;                           UPDATE brain_bridge_jobs SET state = &#39;FAILED&#39;, updated_at = dateti... =&gt; 0 changed&#xA;                           SELECT count(*) AS held FROM leases WHERE worker = &#39;w1&#39; AND active =&gt; [0]&#xA;                         UPDATE brain_bridge_jobs SET updated_at = datetime(&#39;now&#39;), (state, error_json, lease_owner,&#xA;                         | lease_expires_at, lease_instance, lease_attempt) = (SELECT iif(refusal IS NULL, &#39;LEASED&#39;, &#39;FAILED&#39;),&#xA;                         | iif(refusal IS NULL, error_json, json_object(&#39;code&#39;, refusal, &#39;message&#39;, &#39;refused at dispatch&#39;)),&#xA;                         | iif(refusal IS NULL, &#39;w1&#39;, lease_owner), iif(refusal IS NULL, datetime(&#39;now&#39;, &#39;+180 seconds&#39;),&#xA;                         | lease_expires_at), &#39;&#39;, iif(refusal IS NULL, (SELECT ifnull(max(lease_attempt), 0) + 1 FROM&#xA;                         | brain_bridge_jobs), NULL) FROM open_jobs WHERE open_jobs.seq = brain_bridge_jobs.seq) WHERE seq =&#xA;                         | (SELECT seq FROM next_job) RETURNING id, state, op, payload_json, lease_expires_at, lease_attempt&#xA;                         | =&gt; 1 changed [&#34;a&#34;,&#34;LEASED&#34;,&#34;brain&#34;,&#34;{\&#34;args\&#34;:[\&#34;status\&#34;],\&#34;timeout\&#34;:60}&#34;,&#34;2027-01-01 12:03:00&#34;,1]&#xA;  5  12:00:00  p1      resume -&gt; leased b&#xA;                         UPDATE brain_bridge_jobs SET updated_at = datetime(&#39;now&#39;), (state,...&#xA;                         | =&gt; 1 changed [&#34;b&#34;,&#34;LEASED&#34;,&#34;brain&#34;,&#34;{\&#34;args\&#34;:[\&#34;status\&#34;],\&#34;timeout\&#34;:60}&#34;,&#34;2027-01-01 12:03:00&#34;,2]&#xA;                       ^ worker &#34;w1&#34; has active leases on both &#34;a&#34; and &#34;b&#34;&#xA;&#xA;replay:  bridgecheck replay --val ex/racy.ts r/racy/failures/single-flight-3.scenario&#xA;</failure>
    </testcase>
    <testcase classname="bridgecheck.invariants" name="no-redelivery"></testcase>
    <testcase classname="bridgecheck.invariants" name="duplicates-fail-closed">
      <skipped message="not exercised"></skipped>
    </testcase>
    <testcase classname="bridgecheck.invariants" name="pair-selection"></testcase>
    <testcase classname="bridgecheck.invariants" name="commit-barrier">
      <skipped message="not exercised"></skipped>
    </testcase>
    <testcase classname="bridgecheck.invariants" name="recovery-first"></testcase>
    <testcase classname="bridgecheck.invariants" name="priority-order"></testcase>
    <testcase classname="bridgecheck.invariants" name="no-idle-poll"></testcase>
    <testcase classname="bridgecheck.invariants" name="no-queue-resurrection">
      <skipped message="not exercised"></skipped>
    </testcase>
    <testcase classname="bridgecheck.invariants" name="result-fence"></testcase>
    <testcase classname="bridgecheck.invariants" name="expiry-sweep"></testcase>
    <testcase classname="bridgecheck.invariants" name="lease-terms"></testcase>
    <testcase classname="bridgecheck.invariants" name="terminal-final">
      <skipped message="not exercised"></skipped>
    </testcase>
    <testcase classname="bridgecheck.invariants" name="unique-id">
      <skipped message="not exercised"></skipped>
    </testcase>
    <testcase classname="bridgecheck.invariants" name="payload-identity"></testcase>
    <testcase classname="bridgecheck.invariants" name="invalid-never-runs"></testcase>
    <testcase classname="bridgecheck.invariants" name="queue-drains"></testcase>
    <testcase classname="bridgecheck.invariants" name="no-crash"></testcase>
    <testcase classname="bridgecheck.run" name="complete"></testcase>
  </testsuite>
</testsuites>
