"""splink_on_spark.py PEERS MASTER TABLE OUT: the peers' model of people, trained and applied on Spark.

It runs in the peers' environment, which needs pyspark too. The steps are those of the peers' run_splink.py.
"""

import runpy
import sys

from pyspark.sql import SparkSession
from splink import Linker, SettingsCreator, SparkAPI
from splink.backends.spark import similarity_jar_location

THRESHOLD = 0.9

if __name__ == "__main__":
    peers, master, table, out = sys.argv[1:]
    model = runpy.run_path(f"{peers}/splink_models.py")["people1m"]()
    builder = SparkSession.builder.master(master).config("spark.jars", similarity_jar_location())
    spark = builder.config("spark.sql.warehouse.dir", f"{out}/warehouse").getOrCreate()
    spark.sparkContext.setCheckpointDir(f"{out}/checkpoints")
    settings = SettingsCreator(
        link_type="dedupe_only",
        unique_id_column_name="id",
        comparisons=model.comparisons,
        blocking_rules_to_generate_predictions=model.blocking,
        retain_matching_columns=False,
    )
    linker = Linker(SparkAPI(spark_session=spark).register(spark.read.parquet(table)), settings)
    linker.training.estimate_probability_two_random_records_match(model.sure, recall=model.recall)
    linker.training.estimate_u_using_random_sampling(max_pairs=model.u_pairs, seed=1)
    for rule in model.em:
        linker.training.estimate_parameters_using_expectation_maximisation(
            rule, estimate_without_term_frequencies=not model.em_with_tf
        )
    clusters = linker.clustering.cluster_pairwise_predictions_at_threshold(
        linker.inference.predict(), threshold_match_probability=THRESHOLD
    )
    columns = "cluster_id as _entity", "'records' as _source", "id as _id"
    clusters.as_spark_dataframe().selectExpr(*columns).write.parquet(f"{out}/entities.parquet")
