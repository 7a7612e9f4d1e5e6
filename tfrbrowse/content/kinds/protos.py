"""Messages often found in TFRecord files: tensors, TensorBoard events, Serving logs."""

from typing import Any

from tfrbrowse.records.proto_files import ProtoFile
from tfrbrowse.records.protos import EXAMPLE_FILE

EVENT = "tensorflow.Event"
TENSOR = "tensorflow.TensorProto"
PREDICTION_LOG = "tensorflow.serving.PredictionLog"
EXAMPLE_LIST = "tensorflow.serving.ExampleListWithContext"

#: TensorFlow's DataType, in order from 0.
DATA_TYPES = (  # noqa: SIM905
    "INVALID FLOAT DOUBLE INT32 UINT8 INT16 INT8 STRING COMPLEX64 INT64 BOOL QINT8 QUINT8 QINT32 "
    "BFLOAT16 QINT16 QUINT16 UINT16 COMPLEX128 HALF RESOURCE VARIANT UINT32 UINT64"
).split()

_TENSORFLOW = {
    "Dim": "1:size:int64 2:name:string",
    "TensorShapeProto": "2:dim:*Dim 3:unknown_rank:bool",
    "TensorProto": """1:dtype:DataType 2:tensor_shape:TensorShapeProto 3:version_number:int32
        4:tensor_content:bytes 5:float_val:*float 6:double_val:*double 7:int_val:*int32
        8:string_val:*bytes 9:scomplex_val:*float 10:int64_val:*int64 11:bool_val:*bool
        12:dcomplex_val:*double 13:half_val:*int32
        16:uint32_val:*uint32 17:uint64_val:*uint64 18:float8_val:bytes""",
    "HistogramProto": """1:min:double 2:max:double 3:num:double 4:sum:double
        5:sum_squares:double 6:bucket_limit:*double 7:bucket:*double""",
    "PluginData": "1:plugin_name:string 2:content:bytes",
    "SummaryMetadata": """1:plugin_data:PluginData 2:display_name:string
        3:summary_description:string 4:data_class:int32""",
    "Image": "1:height:int32 2:width:int32 3:colorspace:int32 4:encoded_image_string:bytes",
    "Audio": """1:sample_rate:float 2:num_channels:int64 3:length_frames:int64
        4:encoded_audio_string:bytes 5:content_type:string""",
    "Value": """1:tag:string 2:simple_value:float 3:obsolete_old_style_histogram:bytes
        4:image:Image 5:histo:HistogramProto 6:audio:Audio 7:node_name:string
        8:tensor:TensorProto 9:metadata:SummaryMetadata""",
    "Summary": "1:value:*Value",
    "LogMessage": "1:level:int32 2:message:string",
    "SessionLog": "1:status:int32 2:checkpoint_path:string 3:msg:string",
    "TaggedRunMetadata": "1:tag:string 2:run_metadata:bytes",
    "SourceMetadata": "1:writer:string",
    "Event": """1:wall_time:double 2:step:int64 3:file_version:string 4:graph_def:bytes
        5:summary:Summary 6:log_message:LogMessage 7:session_log:SessionLog
        8:tagged_run_metadata:TaggedRunMetadata 9:meta_graph_def:bytes
        10:source_metadata:SourceMetadata""",
}
_SERVING = {
    "ExampleList": "1:examples:*Example",
    "ExampleListWithContext": "1:examples:*Example 2:context:Example",
    "Input": "1:example_list:ExampleList 2:example_list_with_context:ExampleListWithContext",
    "Version": "1:value:int64",
    "ModelSpec": "1:name:string 2:version:Version 3:signature_name:string 4:version_label:string",
    "Request": "1:model_spec:ModelSpec 2:input:Input",
    "Class": "1:label:string 2:score:float",
    "Classifications": "1:classes:*Class",
    "ClassificationResult": "1:classifications:*Classifications",
    "ClassificationResponse": "1:result:ClassificationResult 2:model_spec:ModelSpec",
    "ClassifyLog": "1:request:Request 2:response:ClassificationResponse",
    "Regression": "1:value:float",
    "RegressionResult": "1:regressions:*Regression",
    "RegressionResponse": "1:result:RegressionResult 2:model_spec:ModelSpec",
    "RegressLog": "1:request:Request 2:response:RegressionResponse",
    "InferenceTask": "1:model_spec:ModelSpec 2:method_name:string",
    "MultiInferenceRequest": "1:tasks:*InferenceTask 2:input:Input",
    "InferenceResult": """1:model_spec:ModelSpec 2:classification_result:ClassificationResult
        3:regression_result:RegressionResult""",
    "MultiInferenceResponse": "1:results:*InferenceResult",
    "MultiInferenceLog": "1:request:MultiInferenceRequest 2:response:MultiInferenceResponse",
    "PredictRequest": """1:model_spec:ModelSpec 2:inputs:{}TensorProto 3:output_filter:*string
        5:predict_streamed_options:bytes 6:client_id:bytes""",
    "PredictResponse": "1:outputs:{}TensorProto 2:model_spec:ModelSpec",
    "PredictLog": "1:request:PredictRequest 2:response:PredictResponse",
    "PredictStreamedLog": "1:request:*PredictRequest 2:response:*PredictResponse",
    "LogMetadata": """1:model_spec:ModelSpec 2:sampling_config:bytes 3:saved_model_tags:*string
        4:timestamp_secs:int64 5:dc:string 6:request_origin:string 7:request_criticality:string""",
    "PredictionLog": """1:log_metadata:LogMetadata 2:classify_log:ClassifyLog
        3:regress_log:RegressLog 4:multi_inference_log:MultiInferenceLog 5:session_run_log:bytes
        6:predict_log:PredictLog 7:predict_streamed_log:PredictStreamedLog""",
}

TENSORFLOW_FILE = ProtoFile(
    "tensorflow.proto",
    "tensorflow",
    _TENSORFLOW,
    enums={"DataType": [f"DT_{name}" for name in DATA_TYPES]},
)
_SERVING_FILE = ProtoFile(
    "serving.proto", "tensorflow.serving", _SERVING, imports=[EXAMPLE_FILE, TENSORFLOW_FILE]
)


def known_type(full_name: str) -> Any:
    """Raises KeyError for any other type."""
    package, _, name = full_name.rpartition(".")
    return (_SERVING_FILE if package == _SERVING_FILE.package else TENSORFLOW_FILE).message(name)
