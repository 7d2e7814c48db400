// Nothing. Two commands that race to set the store up make one DelurkStore node.
CREATE CONSTRAINT delurk_store IF NOT EXISTS FOR (store:DelurkStore) REQUIRE store.name IS UNIQUE
