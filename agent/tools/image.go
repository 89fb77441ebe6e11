package tools

import (
	"bytes"
	"errors"
	"image"
	_ "image/gif" // for DecodeConfig
	_ "image/jpeg"
	_ "image/png"
	"net/http"
	"slices"

	"github.com/callgate/callgate/model"
)

const (
	// maxMedia stays within the API's 5 MB for an image, once encoded.
	maxMedia = 3_750_000
	maxSide  = 8000
)

// Image returns the block for an image, or an error if the Messages API would
// refuse it. That would fail every later request of the conversation too.
func Image(data []byte) (model.Block, error) {
	kind := http.DetectContentType(data)
	config, _, err := image.DecodeConfig(bytes.NewReader(data))
	switch {
	case !isImage(kind) || err != nil && kind != "image/webp":
		return model.Block{}, errors.New("it is not a PNG, JPEG, GIF or WebP image")
	case len(data) > maxMedia || max(config.Width, config.Height) > maxSide:
		return model.Block{}, errors.New("it is too large to show: the limits are 3.75 MB and 8,000 pixels a side")
	}
	return model.Block{Type: model.ImageBlock, Source: &model.Source{Type: "base64", MediaType: kind, Data: data}}, nil
}

func isImage(mediaType string) bool {
	return slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, mediaType)
}
