// One row for each transaction that carries $tag, which is told to stop.
SHOW TRANSACTIONS YIELD transactionId AS id, metaData WHERE metaData.delurk = $tag
TERMINATE TRANSACTIONS id YIELD message
RETURN message
