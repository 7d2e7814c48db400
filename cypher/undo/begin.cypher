// Nothing. Marks a load, and the rankings that saw what it changed, to be taken back.
MATCH (load:Load {number: $load})
SET load.unfinished = true
WITH load WHERE load.users + load.follows + load.interactions + load.posts + load.replaced > 0
MATCH (ranking:Ranking) WHERE ranking.load >= load.number
MATCH (store:DelurkStore)
SET ranking.unfinished = true, store.scoresOutdated = true
