PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE brain_bridge_jobs (id TEXT PRIMARY KEY, priority INTEGER, op TEXT, payload_json TEXT, state TEXT, lease_owner TEXT,
  lease_expires_at DATETIME, result_json TEXT, error_json TEXT, created_at DATETIME, updated_at DATETIME);
INSERT INTO brain_bridge_jobs VALUES('done',0,'brain','{"args":["status"],"timeout":60}','COMPLETE','w1','2027-01-02 11:03:00','{"note":"é; ok"}',NULL,'2027-01-02 11:00:00','2027-01-02 11:00:01');
INSERT INTO brain_bridge_jobs VALUES('lost',0,'brain','{"args":["claim","--agent","bo"],"timeout":60}','FAILED','w1','2027-01-02 11:13:00',NULL,'{"code":"TRANSPORT_LEASE_EXPIRED_OUTCOME_UNKNOWN","message":"expired"}','2027-01-02 11:10:00','2027-01-02 11:13:05');
INSERT INTO brain_bridge_jobs VALUES('commit-1',0,'brain','{"args":["commit","--task","t1"],"timeout":60}','LEASED','w1','2027-01-02 12:03:00',NULL,NULL,'2027-01-02 11:59:58','2027-01-02 12:00:00');
INSERT INTO brain_bridge_jobs VALUES('early',7,'brain','{"args":["status"],"timeout":60}','READY',NULL,NULL,NULL,NULL,'2027-01-02 12:00:01','2027-01-02 12:00:01');
INSERT INTO brain_bridge_jobs VALUES('join',1,'brain','{"args":["register-agent","ann"],"timeout":60}','READY',NULL,NULL,NULL,NULL,'2027-01-02 12:00:02','2027-01-02 12:00:02');
INSERT INTO brain_bridge_jobs VALUES('grab',2500,'brain','{"args":["claim","--agent","ann"],"timeout":60}','READY',NULL,NULL,NULL,NULL,'2027-01-02 12:00:02','2027-01-02 12:00:02');
INSERT INTO brain_bridge_jobs VALUES('commit-2',1.5,'brain','{"args":["commit","--task","t2"],"timeout":60}','READY',NULL,NULL,NULL,NULL,'2027-01-02 12:00:10','2027-01-02 12:00:10');
INSERT INTO brain_bridge_jobs VALUES('late',5000000000,'brain','{"args":["status"],"timeout":60}','READY',NULL,NULL,NULL,NULL,'2027-01-02 12:00:10','2027-01-02 12:00:10');
INSERT INTO brain_bridge_jobs VALUES('note',9,'brain','{"args":["checkpoint"],"timeout":60}','READY',NULL,NULL,NULL,NULL,'2027-01-02 12:00:20','2027-01-02 12:00:20');
COMMIT;
